local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.semeval,
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.cnn(),
  augment={ Direction: 0.3, Distractor: 0.3 },
)
