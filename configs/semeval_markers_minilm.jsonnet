// The marker model at a size that a laptop trains in minutes.
local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.semeval,
  embedding=relex.embeddings.markers('sentence-transformers/all-MiniLM-L6-v2'),
  encoder=relex.encoders.markers(),
  settings={ optimizer+: { lr: 1e-4 } },
)
