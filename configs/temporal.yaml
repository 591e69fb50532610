# The default portfolio for dated logs, judged on items that are new to each user.
# `make knowledge` turns this study into what `cf4cf recommend` knows of them.
name: temporal
seed: 1
datasets: [
  amazon-digital-music, amazon-grocery-dated, amazon-hin, amazon-toys, bitcoin-otc, ciao-dvd,
  coco-courses-part, completejourney-full, deskdrop, ecomm-cikm2019, ifdb-played, ifdb-wishlist,
  library-vaud, mathoverflow, movielens-small-2016, movielens-small-2018, movietweetings-100k,
  polis-austria-climate, polis-vtaiwan, stepik-submissions, taobao-sample, uci-forum, wikipedia-jodie,
  xmarket-ca, xmarket-de, xmarket-fr, xmarket-mx, xmarket-uk, xwines-slim, yoochoose-100k
]
baselevel:
  task: ranking
  algorithms:
    - MostPopular
    - Trending
    - {name: Trending-quick, use: Trending, params: {half_life: 0.05}}
    - Sequential
    - {name: Sequential-long, use: Sequential, params: {history_decay: 0.95, half_life: 2, beta: 0.1}}
    - {name: ItemKNN-recent, use: ItemKNN, params: {shrinkage: 30, asymmetry: 0.8, half_life: 2}}
    - {name: UserKNN-recent, use: UserKNN, params: {neighbours: 200, half_life: 1, history_half_life: 4}}
    - {name: RP3beta-popular, use: RP3beta, params: {alpha: 0.4, beta: 0, neighbours: 300}}
    - {name: RP3beta-recent, use: RP3beta, params: {alpha: 0.6, beta: 0.1, half_life: 2}}
    - {name: iALS-recent, use: iALS, params: {factors: 32, epochs: 6, regularization: 20, half_life: 4}}
    - name: EASE-recent
      use: EASE
      params: {regularization: 100, dropout: 0.3, user_damping: 0.3, max_items: 5000, half_life: 3}
    - {name: SLIM-recent, use: SLIM, params: {regularization: 60, user_damping: 0.4, neighbours: 60, half_life: 4}}
    - Blend
  metrics: [ndcg@10, recall@10, map]
  split: {kind: rolling, windows: 3}
  max_test_users: 2000
subsample: {fraction: 0.1, by: user}
meta:
  selectors: [single-best, average-rank, landmarkers, cf4cf, forest, hybrid, race]
evaluate:
  holdout: family
