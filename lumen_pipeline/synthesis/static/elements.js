// The data, and the only two ways in which anything reaches the page. A string always becomes a text node.

const data = JSON.parse(document.getElementById("contents").textContent);
const beliefs = new Map(data.beliefs.map((belief) => [belief.id, belief]));
const topics = new Map(data.topics.map((topic, rank) => [topic.id, { ...topic, rank, beliefs: [] }]));
for (const belief of data.beliefs) topics.get(belief.topic).beliefs.push(belief);

const BANDS = ["HIGH", "MED", "LOW", "decayed"];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const HUES = 8;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Someone's words, in their own writing direction, which must not spread to ours. */
const words = (text) => html("bdi", {}, text);

const date = (seconds) => new Date(seconds * 1000);
const month = (seconds) => `${MONTHS[date(seconds).getUTCMonth()]} ${date(seconds).getUTCFullYear()}`;
const day = (seconds) => `${date(seconds).getUTCDate()} ${month(seconds)}`;
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const isCurrent = (belief) => belief.state !== "superseded";
const standing = (belief) => (isCurrent(belief) ? belief.band : "superseded");
const hue = (id) => (id === "unsorted" ? "hue-none" : `hue-${topics.get(id).rank % HUES}`);
const topicAddress = (id) => `#/topic/${encodeURIComponent(id)}`;
