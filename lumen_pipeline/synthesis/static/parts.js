// What the views are made of. Every statement is a button that opens its evidence.

const FIRST_SHOWN = 30;
const MORE_SHOWN = 200;

const statement = (belief) =>
  html("button", { class: "statement", type: "button", onclick: () => showEvidence(belief) }, words(belief.statement));
const badge = (belief) => html("span", { class: `badge ${standing(belief)}` }, standing(belief));
const topicLink = (id) => html("a", { class: `topic ${hue(id)}`, href: topicAddress(id) }, words(topics.get(id).label));
const details = (...items) => html("p", { class: "details" }, items.filter(Boolean).map((item) => html("span", {}, item)));
const nothing = (text) => html("p", { class: "nothing" }, text);

function legend(names, colour) {
  return html("p", { class: `legend ${colour}` }, names.map((name) => html("span", { class: name }, name)));
}

function heading(title, lead) {
  return html("header", {}, html("h1", {}, title), html("p", { class: "lead" }, lead));
}

function card(title, aside, ...children) {
  return html("section", { class: "card" }, html("header", {}, html("h2", {}, title), aside), children);
}

/** A long list is drawn a part at a time, which keeps a large memory quick. */
function list(kind, items, draw) {
  const element = html("ol", { class: kind });
  const extend = (from, count) => {
    element.append(...items.slice(from, from + count).map(draw));
    const left = items.length - from - count;
    if (left <= 0) return;
    const onclick = () => (more.remove(), extend(from + count, MORE_SHOWN));
    const more = html("li", { class: "more" }, html("button", { type: "button", onclick }, `Show more (${number(left)} left)`));
    element.append(more);
  };
  extend(0, FIRST_SHOWN);
  return element;
}

function beliefList(items, here) {
  return list("beliefs", items, (belief) =>
    html(
      "li",
      { class: `${hue(belief.topic)} ${isCurrent(belief) ? "" : "past"}` },
      html(
        "div",
        {},
        statement(belief),
        details(
          belief.topic !== here && topicLink(belief.topic),
          belief.to ? `${day(belief.from)} to ${day(belief.to)}` : `last said ${day(belief.confirmed)}`,
          belief.quotes.length > 1 && belief.witnesses > 1 && counted(belief.witnesses, "conversation"),
        ),
      ),
      sparkline(belief),
      badge(belief),
    ),
  );
}

function timeline(changes) {
  return list("timeline", changes, (change) => {
    const [earlier, later] = [beliefs.get(change.earlier), beliefs.get(change.later)];
    const days = Math.round(((earlier.to ?? later.from) - earlier.from) / 86400);
    return html(
      "li",
      { class: hue(later.topic) },
      details(
        html("b", {}, day(later.from)),
        change.kind === "direct" && "revised",
        days > 0 ? `after ${counted(days, "day")}` : "the same day",
      ),
      html("p", { class: "past" }, statement(earlier)),
      html("p", {}, statement(later)),
    );
  });
}

function tensionList(pairs) {
  const side = (belief, favoured) =>
    html("div", {}, statement(belief), details(day(belief.confirmed), favoured && "better supported"));
  return list("tensions", pairs, (pair) =>
    html(
      "li",
      {},
      side(beliefs.get(pair.earlier), pair.held && pair.kind !== "nuance"),
      html("span", { class: "versus" }, { nuance: "and yet", possible: "possibly changed by" }[pair.kind] ?? "against"),
      side(beliefs.get(pair.later), false),
    ),
  );
}

function quotation(quote) {
  const credit = { summary: "From a summary", inferred: ["Confirmed by ", words(quote.speaker)] }[quote.origin];
  return html(
    "figure",
    {},
    html("blockquote", { dir: "auto" }, quote.before, html("mark", {}, quote.words), quote.after),
    details(
      html("b", {}, credit ?? words(quote.speaker)),
      `${quote.estimated ? "imported " : ""}${day(quote.at)}`,
      quote.title && words(quote.title),
      html("code", { title: "The id of the message" }, words(quote.message)),
    ),
  );
}

function showEvidence(belief) {
  const dialog = document.querySelector("dialog");
  const others = (pairs, own, other) => pairs.filter((pair) => pair[own] === belief.id).map((pair) => beliefs.get(pair[other]));
  const either = (pairs) => [...others(pairs, "earlier", "later"), ...others(pairs, "later", "earlier")];
  const relations = [
    ["Replaced by", others(data.changes, "earlier", "later")],
    ["It replaced", others(data.changes, "later", "earlier")],
    ["In tension with", either(data.tensions)],
    ["Qualified by", either(data.nuances)],
  ].filter(([, found]) => found.length);
  const facts = [
    ["About", words(belief.subject)],
    ["Held", belief.to ? `${day(belief.from)} to ${day(belief.to)}` : `since ${day(belief.from)}`],
    ["State", belief.state],
    ["Frame", words(belief.frame)],
    ["Id", html("code", {}, belief.id)],
  ];
  const close = html("button", { class: "close", type: "button", "aria-label": "Close", onclick: () => dialog.close() }, "×");
  dialog.replaceChildren(
    html(
      "article",
      { class: hue(belief.topic) },
      close,
      topicLink(belief.topic),
      html("h2", {}, words(belief.statement)),
      details(
        badge(belief),
        isCurrent(belief) && `confidence ${belief.confidence.toFixed(2)}`,
        belief.quotes.length && counted(belief.witnesses, "conversation"),
      ),
      html("h3", {}, "The words it rests on"),
      !belief.quotes.length && nothing("You declared this yourself."),
      belief.quotes.map((quote, place) => [
        quotation(quote),
        place === 0 && belief.omitted && nothing(`${number(belief.omitted)} more in between are in the store.`),
      ]),
      belief.curve.length && [html("h3", {}, "Confidence over time"), confidenceChart(belief)],
      relations.map(([title, found]) => [html("h3", {}, title), found.map((other) => html("p", {}, statement(other)))]),
      html("dl", {}, facts.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])),
    ),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  dialog.focus();
}
