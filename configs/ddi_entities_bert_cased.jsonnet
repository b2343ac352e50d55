local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('ddi'),
  embedding=relex.embeddings.markers('google-bert/bert-base-cased'),
  encoder=relex.encoders.markers(),
  entities=true,
)
