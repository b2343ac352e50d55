// SemEval as a multiple-choice question, without examples.
local shipped = import '../../probing/sources/prompts/semeval.jsonnet';
local named(wording) = std.strReplace(std.strReplace(wording, 'X', '{head}'), 'Y', '{tail}');

{
  labels: { [label]: named(shipped.labels[label]) for label in std.objectFields(shipped.labels) },
  question: '{sentence}\n\nWhich statement follows from the sentence?\nOPTIONS:\n- '
            + std.join('\n- ', std.objectValues(self.labels)),
}
