local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.tacred,
  embedding=relex.embeddings.elmo(),
  encoder=relex.encoders.cnn(),
)
