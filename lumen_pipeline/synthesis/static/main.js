// The address after # chooses the view, so the back button and bookmarks work.

const VIEWS = new Map([
  ["topic", topicPage],
  ["changes", changesPage],
  ["tensions", tensionsPage],
  ["confidence", confidencePage],
  ["questions", questionsPage],
  ["goals", goalsPage],
  ["thoughts", thoughtsPage],
  ["attention", attentionPage],
  ["search", searchPage],
]);
const searchBox = document.getElementById("search");
const drawer = document.querySelector("dialog");

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // typed by hand, with a bare percent sign
  }
}

function show() {
  const [, name, argument = ""] = location.hash.split("/");
  const view = VIEWS.get(name) ?? overview;
  const main = document.querySelector("main");
  main.replaceChildren();
  fill(main, {}, view(decoded(argument)));
  if (view !== searchPage) searchBox.value = "";
  else if (document.activeElement !== searchBox) searchBox.value = decoded(argument);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === (view === overview ? "#/" : location.hash) ? "page" : null;
  }
  drawer.close();
  scrollTo(0, 0);
}

function entry(address, label, count, kind = "") {
  return html("a", { href: address, class: kind }, words(label), count && html("small", {}, number(count)));
}

fill(document.querySelector("nav"), {}, [
  entry("#/", "Overview"),
  entry("#/changes", "Changes of mind", data.changes.length),
  entry("#/tensions", "Tensions", data.tensions.length),
  entry("#/confidence", "Confidence"),
  html("h3", {}, "Reflection"),
  entry("#/questions", "Questions", data.questions.length),
  entry("#/goals", "Goals", goalsThatAre("active").length),
  entry("#/thoughts", "Thoughts", data.thoughts.length),
  entry("#/attention", "Attention"),
  topics.size && html("h3", {}, "Topics"),
  [...topics.values()].map(({ id, label, beliefs: own }) =>
    entry(topicAddress(id), label, own.filter(isCurrent).length, `topic ${hue(id)}`),
  ),
]);

searchBox.addEventListener("input", () => {
  const address = searchBox.value.trim() ? `#/search/${encodeURIComponent(searchBox.value)}` : "#/";
  // One search is one step back, however many letters it has.
  if (location.hash.startsWith("#/search/")) location.replace(address);
  else location.hash = address;
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== searchBox) {
    event.preventDefault();
    drawer.close();
    searchBox.focus();
  }
});
drawer.tabIndex = -1;
drawer.addEventListener("click", (event) => {
  if (event.target === drawer || event.target.closest("a")) drawer.close();
});
addEventListener("hashchange", show);
show();
