local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('ddi'),
  embedding=relex.embeddings.markers('sentence-transformers/all-MiniLM-L6-v2'),
  encoder=relex.encoders.markers(),
  entities=true,
)
