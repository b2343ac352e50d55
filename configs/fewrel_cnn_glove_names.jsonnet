// An arm of a study, and no advice: see docs/results.md.
local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus('fewrel', recipe='general'),
  embedding=relex.embeddings.glove(),
  encoder=relex.encoders.cnn(),
  augment={ Names: 0.3 },
)
