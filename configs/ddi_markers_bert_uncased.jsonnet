local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.ddi,
  embedding=relex.embeddings.markers('google-bert/bert-base-uncased'),
  encoder=relex.encoders.markers(),
)
