local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.tacred,
  embedding=relex.embeddings.bert('google-bert/bert-base-cased'),
  encoder=relex.encoders.cnn(),
  masking='type+role',
)
