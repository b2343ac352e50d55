local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('ddi'),
  embedding=relex.embeddings.markers('google-bert/bert-base-cased', bfloat16=true),
  encoder=relex.encoders.markers(),
  entities=true,
)
