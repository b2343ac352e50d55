"use strict";
// The list of sentences. Users' text only ever becomes text nodes.
(() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const panel = document.getElementById("sentences");
  const [model, about, relation, outcome] = ["model", "about", "relation", "outcome"].map(
    (name) => panel.querySelector(`[name=${name}]`));
  const [list, count, more] = ["ol", "output", ".more"].map((each) => panel.querySelector(each));
  const PAGE = 25;
  let shown = PAGE;

  const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
  const label = (view, text, at) => view.labels[text.charCodeAt(at) - data.firstCode];
  const relationOf = (at) => label(data.relations, data.relations.gold, at);
  const views = new Map([
    ...Object.entries(data.tasks).map(([name, view]) => [`task:${name}`, view]),
    ...Object.entries(data.edits).map(([name, view]) => [`edit:${name}`, view]),
  ]);

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function marked(text) {
    const line = element("div", "");
    const roles = new Set();
    for (const part of text.split(/(<\/?e[12]>)/)) {
      const tag = part.match(/^<(\/?)e([12])>$/);
      if (!tag) {
        line.append(roles.size ? element("mark", [...roles].join(" "), part) : part);
        continue;
      }
      const role = tag[2] === "1" ? "head" : "tail";
      if (tag[1]) {
        roles.delete(role);
        line.append(element("sub", "", role));
      } else roles.add(role);
    }
    return line;
  }

  function title(key) {
    const name = key.slice(5);
    if (key.startsWith("edit:")) return `Edit: ${name}`;
    return name === "relation" ? "The relation" : `Probe: ${name}`;
  }

  function offer(select, options) {
    const before = select.value;
    select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
    if (options.some(([value]) => value === before)) select.value = before;
  }

  function offerViews() {
    const keys = [...views.keys()].filter((key) => own(views.get(key).answers, model.value));
    offer(about, keys.map((key) => [key, title(key)]));
  }

  function item(view, { at, text, gold, answer }) {
    const isRight = gold === answer;
    const verdict = element("b", isRight ? "right" : "wrong", isRight ? "\u2713 " : "\u2717 ", answer);
    const notes = [verdict, isRight ? "" : `, where ${gold} is expected`];
    const lines = [marked(text ?? data.cases[at][1])];
    const plain = own(data.tasks, "relation");
    if (view.cases && plain) {
      const original = marked(data.cases[at][1]);
      original.className = "quiet";
      original.prepend("Was: ");
      lines.push(original);
      notes.push(`; before the edit, ${label(plain, plain.answers[model.value], at)}`);
    }
    return element("li", "", ...lines, element("small", "", ...notes, ` (id ${data.cases[at][0]})`));
  }

  function draw() {
    const view = views.get(about.value);
    const cases = view.cases ?? data.cases.map((_, at) => [at]);
    const all = cases
      .map(([at, text], place) => ({
        at,
        text,
        gold: label(view, view.gold, place),
        answer: label(view, view.answers[model.value], place),
      }))
      .filter(({ at, gold }) => gold !== null && (!relation.value || relationOf(at) === relation.value));
    const wanted = all.filter(
      ({ gold, answer }) => !outcome.value || (gold === answer) === (outcome.value === "right"));
    list.replaceChildren(...wanted.slice(0, shown).map((each) => item(view, each)));
    const right = all.filter(({ gold, answer }) => gold === answer).length;
    count.textContent = `${wanted.length} listed. Of ${all.length} here, it gets ${right} right.`;
    more.hidden = wanted.length <= shown;
  }

  function open(wish) {
    model.value = wish.get("model");
    if (!model.value) model.selectedIndex = 0;
    offerViews();
    about.value = wish.get("about");
    if (!about.value) about.selectedIndex = 0;
    relation.value = wish.get("relation") ?? "";
    outcome.value = wish.get("outcome") ?? "wrong";
    shown = PAGE;
    draw();
    if (!panel.open) panel.showModal();
    panel.scrollTop = 0;
  }

  function follow(address) {
    if (address.startsWith("#sentences")) return open(new URLSearchParams(address.slice(11)));
    const section = address && document.getElementById(address.slice(1));
    if (section && section.tagName === "DETAILS") section.open = true;
  }

  const models = [...new Set([...views.values()].flatMap((view) => Object.keys(view.answers)))];
  offer(model, models.map((name) => [name, name]));
  offer(relation, [["", "any"], ...[...data.relations.labels].sort().map((name) => [name, name])]);
  panel.addEventListener("change", () => { offerViews(); shown = PAGE; draw(); });
  more.addEventListener("click", () => { shown += PAGE; draw(); });
  panel.querySelector(".close").addEventListener("click", () => panel.close());
  document.addEventListener("click", (event) => {
    const address = event.target.closest("a")?.getAttribute("href") ?? "";
    if (address.startsWith("#sentences")) event.preventDefault();
    follow(address);
  });
  follow(location.hash);
})();
