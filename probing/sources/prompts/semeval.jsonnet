// SemEval-2010 Task 8. Each relation has a wording for either direction.
local directed(relation, wording) = {
  [relation + '(e1,e2)']: wording % ['X', 'Y'],
  [relation + '(e2,e1)']: wording % ['Y', 'X'],
};

{
  instruction: 'Say in a few words how X and Y are related in the sentence.',
  question: 'Sentence: {sentence}\nX: {head}\nY: {tail}',
  labels:
    directed('Cause-Effect', '%s causes %s')
    + directed('Component-Whole', '%s is part of %s')
    + directed('Content-Container', '%s is stored in %s')
    + directed('Entity-Destination', '%s moves into %s')
    + directed('Entity-Origin', '%s comes from %s')
    + directed('Instrument-Agency', '%s is used by %s')
    + directed('Member-Collection', '%s is a member of %s')
    + directed('Message-Topic', '%s is about %s')
    + directed('Product-Producer', '%s is made by %s')
    + { Other: 'None of these' },
  // Written for this prompt, and not from the corpus.
  examples: [
    { text: 'The <e1>storm</e1> brought on a long <e2>blackout</e2> .', label: 'Cause-Effect(e1,e2)' },
    { text: 'The <e1>bicycle</e1> had a bent <e2>pedal</e2> .', label: 'Component-Whole(e2,e1)' },
    { text: 'We found a <e1>jar</e1> full of <e2>buttons</e2> .', label: 'Content-Container(e2,e1)' },
    { text: 'She poured the <e1>batter</e1> into the <e2>pan</e2> .', label: 'Entity-Destination(e1,e2)' },
    { text: 'The <e1>rain</e1> had stopped before the <e2>concert</e2> .', label: 'Other' },
    { text: 'This <e1>oil</e1> is pressed from <e2>walnuts</e2> .', label: 'Entity-Origin(e1,e2)' },
    { text: 'The <e1>tailor</e1> cut the cloth with <e2>shears</e2> .', label: 'Instrument-Agency(e2,e1)' },
    { text: 'A <e1>flock</e1> of <e2>geese</e2> crossed the lake .', label: 'Member-Collection(e2,e1)' },
    { text: 'His <e1>lecture</e1> dealt with <e2>glaciers</e2> .', label: 'Message-Topic(e1,e2)' },
    { text: 'The <e1>vase</e1> was shaped by a young <e2>potter</e2> .', label: 'Product-Producer(e1,e2)' },
  ],
}
