local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.semeval,
  embedding=relex.embeddings.bert('google-bert/bert-base-uncased'),
  encoder=relex.encoders.self_attention(),
)
