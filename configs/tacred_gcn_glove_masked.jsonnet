local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.tacred,
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.gcn(prune=1),
  masking='type+role',
)
