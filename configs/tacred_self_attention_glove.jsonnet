local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.tacred,
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.self_attention(),
)
