// Each sentence is read once for all its pairs.
local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('ddi', recipe='general'),
  embedding=relex.embeddings.markers('sentence-transformers/all-MiniLM-L6-v2', packed=true),
  encoder=relex.encoders.markers(),
  settings={ optimizer+: { lr: 2e-4 }, epochs: 6 },
)
