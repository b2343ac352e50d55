// It needs --include-package examples.trigger_weights.
(import 'fewrel_cnn_glove.jsonnet') + { data_loader+: { type: 'trigger_weights' } }
