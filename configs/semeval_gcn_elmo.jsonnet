local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.semeval,
  embedding=relex.embeddings.elmo(),
  encoder=relex.encoders.gcn(prune=1),
)
