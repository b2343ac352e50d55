// The list of sentences. The address holds the view, and users' text only ever becomes text nodes.
(() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const panel = document.getElementById("sentences");
  const [form, list, count, more] = ["form", "ol", "output", ".more"].map((each) => panel.querySelector(each));
  const FIELDS = ["model", "about", "relation", "predicted", "outcome", "versus", "slice", "word", "region"];
  const field = Object.fromEntries(FIELDS.map((name) => [name, form.querySelector(`[name=${name}]`)]));
  const PREFIX = "#sentences";
  const PAGE = 25;
  let shown = PAGE;

  const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
  const label = (view, text, at) => (text ? view.labels[text.charCodeAt(at) - data.firstCode] : undefined);
  const relationOf = (at) => label(data.relations, data.relations.gold, at);
  const plain = own(data.tasks, "relation");
  const views = new Map([
    ...Object.entries(data.tasks).map(([name, view]) => [`task:${name}`, view]),
    ...Object.entries(data.edits).map(([name, view]) => [`edit:${name}`, view]),
  ]);
  const models = [...new Set([...views.values()].flatMap((view) => Object.keys(view.answers)))];
  const isRight = (each) => each.answer === each.gold;
  const OUTCOMES = new Map([
    ["wrong", ["wrong", (each) => !isRight(each)]],
    ["right", ["right", isRight]],
    ["broken", ["right before the edit, wrong after", (each) => each.before === relationOf(each.at) && !isRight(each)]],
    ["", ["either", () => true]],
  ]);

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  // Runs of text, each with the roles that it plays and the number of tags before it.
  function* runs(text) {
    const roles = new Set();
    let tags = 0;
    for (const part of text.split(/(<\/?e[12]>)/)) {
      const tag = part.match(/^<(\/?)e([12])>$/);
      const role = tag && (tag[2] === "1" ? "head" : "tail");
      if (!tag) yield { part, roles: [...roles], tags };
      else if (!tag[1]) roles.add(role);
      else {
        roles.delete(role);
        yield { closes: role };
      }
      tags += Boolean(tag);
    }
  }

  function marked(text) {
    const line = element("div", "");
    for (const { part, roles, closes } of runs(text)) {
      if (closes) line.append(element("sub", "", closes));
      else line.append(roles.length ? element("mark", roles.join(" "), part) : part);
    }
    return line;
  }

  function hasWord(text) {
    const wanted = field.word.value.trim().toLowerCase().split(/\s+/).join(" ");
    const region = field.region.value;
    const parts = [...runs(text)].filter(({ part, roles, tags }) =>
      part && (!region || (!roles.length && (tags === 2) === (region === "between"))));
    const pieces = parts.map(({ part }) => part).join(" ").toLowerCase().replace(/\s+/g, " ").split(wanted);
    // Whole words only, in the scripts that set spaces between them.
    const joins = (left, right) => /^[\p{L}\p{N}]{2}$/u.test(left + right) && left < "\u0e00" && right < "\u0e00";
    return pieces.slice(1).some((after, at) =>
      wanted === "n't" || !(joins(pieces[at].slice(-1), wanted[0]) || joins(wanted.slice(-1), after.slice(0, 1))));
  }

  function title(key) {
    const name = key.slice(5);
    if (key.startsWith("edit:")) return `Edit: ${name}`;
    return name === "relation" ? "The relation" : `Probe: ${name}`;
  }

  function offer(name, options, wish) {
    field[name].replaceChildren(...options.map(([value, text]) => new Option(text ?? value, value)));
    const value = wish.get(name);
    if (options.some(([each]) => each === value)) field[name].value = value;
    field[name].parentElement.hidden = options.length < 2;
  }

  function setFields(wish) {
    const anyOf = (names) => [["", "any"], ...names.filter((name) => name !== null).sort().map((name) => [name])];
    offer("model", models.map((name) => [name]), wish);
    const keys = [...views.keys()].filter((key) => own(views.get(key).answers, field.model.value));
    offer("about", keys.map((key) => [key, title(key)]), wish);
    const view = views.get(field.about.value);
    offer("relation", anyOf(data.relations.labels), wish);
    offer("predicted", anyOf(view.labels), wish);
    const outcomes = [...OUTCOMES].filter(([key]) => key !== "broken" || (view.cases && plain));
    offer("outcome", outcomes.map(([key, [text]]) => [key, text]), wish);
    const others = Object.keys(view.answers).filter((name) => name !== field.model.value);
    offer("versus", [["", "none"], ...others.map((name) => [name, `${name} is the opposite`])], wish);
    offer("slice", [["", "all"], ...Object.keys(data.groups).map((name) => [name, name.replaceAll("_", " ")])], wish);
    field.region.value = wish.get("region") ?? "";
    if (field.word.value !== (wish.get("word") ?? "")) field.word.value = wish.get("word") ?? "";
  }

  function item(each) {
    const mark = isRight(each) ? "\u2713 " : "\u2717 ";
    const notes = [element("b", isRight(each) ? "right" : "wrong", mark, each.answer)];
    if (!isRight(each)) notes.push(`, where ${each.gold} is expected`);
    if (each.other !== undefined) notes.push(`; ${field.versus.value} answers ${each.other}`);
    const lines = [marked(each.text)];
    if (each.isEdited) {
      const original = marked(data.cases[each.at][1]);
      original.className = "quiet";
      original.prepend("Was: ");
      lines.push(original);
      if (each.before) notes.push(`; before the edit, ${each.before}`);
      if (each.donor) notes.push(`; the donor's relation is ${each.donor}`);
    }
    return element("li", "", ...lines, element("small", "", ...notes, ` (id ${data.cases[each.at][0]})`));
  }

  function casesOf(view) {
    const [model, versus] = [field.model.value, field.versus.value];
    return (view.cases ?? data.cases.map((_, at) => [at])).map(([at, text], place) => ({
      at,
      isEdited: Boolean(view.cases),
      text: text ?? data.cases[at][1],
      gold: label(view, view.gold, place),
      answer: label(view, view.answers[model], place),
      other: label(view, own(view.answers, versus), place),
      before: label(plain, own(plain?.answers, model), at),
      donor: label(data.relations, view.donors, place),
    }));
  }

  function draw() {
    const slice = new Set(own(data.groups, field.slice.value));
    const all = casesOf(views.get(field.about.value)).filter((each) =>
      each.gold !== null
      && (!field.relation.value || relationOf(each.at) === field.relation.value)
      && (!field.predicted.value || each.answer === field.predicted.value)
      && (!field.slice.value || slice.has(each.at))
      && (!field.word.value.trim() || hasWord(each.text)));
    const wanted = all
      .filter(OUTCOMES.get(field.outcome.value)[1])
      .filter((each) => each.other === undefined || (each.other === each.gold) !== isRight(each));
    list.replaceChildren(...wanted.slice(0, shown).map(item));
    count.textContent = `${wanted.length} listed. Of ${all.length} here, it gets ${all.filter(isRight).length} right.`;
    more.hidden = wanted.length <= shown;
  }

  function follow() {
    if (!location.hash.startsWith(PREFIX)) return panel.close();
    setFields(new URLSearchParams(location.hash.slice(PREFIX.length + 1)));
    shown = PAGE;
    draw();
    if (!panel.open) panel.showModal();
    panel.scrollTop = 0;
  }

  // A search is one step of the history, however many letters it has.
  function record(event) {
    const given = FIELDS.filter((name) => field[name].value || name === "outcome");
    const address = `${PREFIX}?${new URLSearchParams(given.map((name) => [name, field[name].value]))}`;
    const isSearch = event.target === field.word;
    history[isSearch && history.state?.isSearch ? "replaceState" : "pushState"]({ isSearch }, "", address);
    follow();
  }

  function leave() {
    if (location.hash.startsWith(PREFIX)) history.pushState(null, "", location.href.split("#")[0]);
    panel.close();
  }

  form.addEventListener("input", record);
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => { shown += PAGE; draw(); });
  panel.querySelector(".close").addEventListener("click", leave);
  panel.addEventListener("cancel", leave);
  // Following the link by itself could scroll the page away from it.
  document.addEventListener("click", (event) => {
    const address = event.target.closest("a")?.getAttribute("href") ?? "";
    if (!address.startsWith(PREFIX) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    history.pushState(null, "", address);
    follow();
  });
  addEventListener("popstate", follow);
  follow();
})();
