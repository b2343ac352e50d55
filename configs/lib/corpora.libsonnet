// Where a corpus lies, and which training recipe suits it.
// Its labels, score and negative label come from the corpus itself.
{
  // recipe: 'general' for a corpus of your own. The paper's are 'semeval', for some thousand
  // examples, and 'tacred', for tens of thousands.
  corpus(name, recipe='semeval', folder='data/' + name)::
    assert std.member(['general', 'semeval', 'tacred'], recipe) :
           "recipe is 'general', 'semeval' or 'tacred'";
    { folder: folder, reader: 'tacred', large: recipe == 'tacred', general:: recipe == 'general' },

  sample: self.corpus('sample'),
  semeval: self.corpus('semeval') { reader: 'semeval2010_task8' },
  tacred: self.corpus('tacred', recipe='tacred'),
  ddi: self.corpus('ddi'),
  crossre: self.corpus('crossre'),
}
