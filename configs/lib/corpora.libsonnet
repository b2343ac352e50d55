// Where a corpus lies, and which of the paper's two recipes suits it.
// Its labels, score and negative label come from the corpus itself.
{
  // recipe: 'semeval' for some thousand examples, 'tacred' for tens of thousands
  corpus(name, recipe='semeval', folder='data/' + name)::
    assert std.member(['semeval', 'tacred'], recipe) : "recipe is 'semeval' or 'tacred'";
    { folder: folder, reader: 'tacred', large: recipe == 'tacred' },

  sample: self.corpus('sample'),
  semeval: self.corpus('semeval') { reader: 'semeval2010_task8' },
  tacred: self.corpus('tacred', recipe='tacred'),
  ddi: self.corpus('ddi'),
  crossre: self.corpus('crossre'),
}
