local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.semeval,
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.gcn(prune=1),
)
