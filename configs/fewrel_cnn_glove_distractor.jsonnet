local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('fewrel', recipe='general'),
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.cnn(),
  augment={ Distractor: 0.3 },
)
