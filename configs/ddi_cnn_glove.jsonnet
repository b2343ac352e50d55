local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.ddi,
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.cnn(),
  settings={ epochs: 10, patience: 3 },
)
