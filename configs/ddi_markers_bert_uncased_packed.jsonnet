local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('ddi', recipe='general'),
  embedding=relex.embeddings.markers('google-bert/bert-base-uncased', packed=true),
  encoder=relex.encoders.markers(),
  settings={ optimizer+: { lr: 5e-5 }, batch_size: 8, epochs: 3 },
)
