# The default portfolio for dated logs in which users come back to their items, so that those may be listed.
# `make knowledge` turns this study into what `cf4cf recommend` knows of them.
name: temporal-repeats
seed: 1
datasets: [
  completejourney-full, deskdrop, ecomm-cikm2019, library-vaud, mathoverflow, stepik-submissions,
  taobao-sample, uci-forum, wikipedia-jodie, yoochoose-100k
]
baselevel:
  task: ranking
  algorithms:
    - MostPopular
    - Trending
    - BuyAgain
    - {name: BuyAgain-quick, use: BuyAgain, params: {half_life: 0.5}}
    - TIFUKNN
    - {name: TIFUKNN-quick, use: TIFUKNN, params: {decay: 0.8, own_share: 0.5}}
    - Sequential
    - {name: ItemKNN-recent, use: ItemKNN, params: {shrinkage: 30, asymmetry: 0.8, half_life: 2}}
    - {name: UserKNN-recent, use: UserKNN, params: {neighbours: 200, half_life: 1, history_half_life: 4}}
    - {name: RP3beta-recent, use: RP3beta, params: {alpha: 0.6, beta: 0.1, half_life: 2}}
    - {name: iALS-recent, use: iALS, params: {factors: 32, epochs: 6, regularization: 20, half_life: 2}}
    - Blend
  metrics: [ndcg@10, recall@10, map]
  split: {kind: rolling, windows: 3}
  exclude_seen: false
  max_test_users: 2000
subsample: {fraction: 0.1, by: user}
meta:
  selectors: [single-best, average-rank, landmarkers, cf4cf, forest, hybrid, race]
evaluate:
  holdout: family
