# Release 1 wrote all else in this folder, from generated data: `old/` by running this config up to `evaluate`,
# and lists.csv and advice.html with `cf4cf recommend`. They are kept as they were written.
name: old
datasets:
  - {name: a, generate: {users: 60, items: 30, ratings: 700, seed: 1}}
  - {name: b, generate: {users: 70, items: 40, ratings: 800, seed: 2}}
baselevel:
  algorithms: [MostPopular, {name: knn, use: ItemKNN}]
  metrics: [ndcg@10]
  split: {kind: kfold, folds: 2}
subsample: {fraction: 0.5}
meta: {selectors: [average-rank, landmarkers]}
evaluate: {holdout: [dataset], sweeps: false, resamples: 100}
