// With three settings in which the authors' published config differs from their paper.
local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpora.semeval,
  embedding=relex.embeddings.bert('google-bert/bert-base-uncased'),
  encoder=relex.encoders.cnn(),
  settings={ patience: null, batch_size: 20, dev_metric: 'accuracy' },
)
