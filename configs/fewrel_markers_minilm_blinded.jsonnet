local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('fewrel', recipe='general'),
  embedding=relex.embeddings.markers('sentence-transformers/all-MiniLM-L6-v2'),
  encoder=relex.encoders.markers(),
  settings={ optimizer+: { lr: 1e-4 }, epochs: 2 },
  blinding='entities',
)
