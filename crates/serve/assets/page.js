// The user's text enters the document only as text nodes, and never as markup.

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const form = byId("form");
let hasModel = false;

async function call(path, body) {
  const key = byId("key").value.trim();
  const request = new Request(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: body && JSON.stringify(body),
  });
  const response = await fetch(request).catch(() => {
    throw new Error("cannot reach the server");
  });
  if (response.status === 401) byId("key-field").hidden = false;
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function answerItem(content, details, ...more) {
  const text = element("p", [content], { dir: "auto" });
  return element("li", [text, element("small", [details.filter(Boolean).join(" · ")]), ...more]);
}

const percent = (probability) => `${(100 * probability).toFixed(1)}%`;
const place = (node) => node?.path ?? (node?.line && `line ${node.line}`);
const page = () => ({ [form.elements.format.value]: byId("source").value });

// The server counts code points, and JavaScript's indices count UTF-16 units.
function paragraph(node, start, end) {
  const characters = Array.from(node.text);
  const slice = (from, to) => characters.slice(from, to).join("");
  const marked = slice(start, end);
  const children = marked ? [slice(0, start), element("mark", [marked]), slice(end)] : [node.text];
  return element("p", children, { className: node.kind, dir: "auto" });
}

async function extractSpan(question) {
  const isText = form.elements.format.value === "text";
  const nodes = isText ? [{ text: byId("source").value, kind: "sentence" }] : await call("segment", page());
  const context = nodes.map((node) => node.text).join("\n");
  const span = await call("./", { inputs: { question, context } });
  let offset = 0;
  let firstNode;
  const paragraphs = nodes.map((node) => {
    const made = paragraph(node, Math.max(span.start - offset, 0), Math.max(span.end - offset, 0));
    if (offset <= span.start) firstNode = node;
    offset += Array.from(node.text).length + 1;
    return made;
  });
  const details = [`Probability ${percent(span.score)}`, place(firstNode)];
  return { answers: span.answer ? [answerItem(span.answer, details)] : [], paragraphs };
}

async function selectNodes(question) {
  const source = page();
  const nodes = await call("segment", source);
  const record = await call("select", { question, ...source });
  const selected = new Set(record.selected);
  return {
    answers: record.nodes.map((node) => answerItem(node.text, [`Score ${node.score.toFixed(3)}`, place(node)])),
    paragraphs: nodes.map((node) => paragraph(node, 0, selected.has(node.index) ? Infinity : 0)),
  };
}

// Lists pairs of a text and its probability, best first.
function ranking(entries) {
  const item = ([text, value], rank) =>
    answerItem(rank ? text : element("mark", [text]), [percent(value)], element("meter", [], { value }));
  return { answers: entries.sort((a, b) => b[1] - a[1]).map(item), paragraphs: [] };
}

async function chooseOption(question) {
  const options = byId("options").value.split("\n").filter((option) => option.trim());
  const record = await call("records", { passage: byId("source").value, question, options });
  return ranking(options.map((option, index) => [option, record.probabilities[index]]));
}

async function classifyPair(hypothesis) {
  const labels = await call("predict", { inputs: [byId("source").value, hypothesis] });
  return ranking(labels.map(({ label, score }) => [label, score]));
}

// A model that has several tasks starts with the first of them here.
const TASKS = {
  span: { ask: extractSpan, source: "Passage or page", question: "Question", readsPages: true },
  pair: { ask: classifyPair, source: "Premise", question: "Hypothesis" },
  select: { ask: selectNodes, source: "Passage or page", question: "Question", readsPages: true },
  choice: { ask: chooseOption, source: "Passage", question: "Question" },
};

function showFields() {
  const name = form.elements.task.value;
  byId("source-label").textContent = TASKS[name].source;
  byId("question-label").textContent = TASKS[name].question;
  byId("formats").hidden = !TASKS[name].readsPages;
  byId("options-field").hidden = name !== "choice";
}

async function loadModel() {
  const info = await call("info");
  byId("model").textContent = info.model_id;
  for (const radio of form.elements.task) radio.parentElement.hidden = !info.tasks.includes(radio.value);
  form.elements.task.value = Object.keys(TASKS).find((name) => info.tasks.includes(name));
  byId("tasks").hidden = info.tasks.length < 2;
  showFields();
  hasModel = true;
}

function show(status, answers = [], paragraphs = []) {
  byId("status").textContent = status;
  byId("status").hidden = !status;
  for (const [id, children] of [["answers", answers], ["document", paragraphs]]) {
    byId(id).replaceChildren();
    // A long page has more nodes than a call may have arguments.
    for (const child of children) byId(id).append(child);
    byId(id).hidden = children.length === 0;
  }
}

async function ask() {
  show("Reading…");
  if (!hasModel) await loadModel();
  const { answers, paragraphs } = await TASKS[form.elements.task.value].ask(byId("question").value);
  show(answers.length ? "" : "The model finds no answer in this text.", answers, paragraphs);
  const text = byId("document");
  text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - text.clientHeight / 3;
  byId("result").scrollIntoView({ block: "nearest" });
}

async function whileBusy(work, explain = (message) => message) {
  main.ariaBusy = "true";
  byId("error").hidden = true;
  try {
    await work();
  } catch (error) {
    const message = explain(error.message);
    show("");
    byId("error").textContent = `${message[0].toUpperCase()}${message.slice(1)}.`;
    byId("error").hidden = false;
  }
  main.ariaBusy = "false";
}

byId("tasks").addEventListener("change", showFields);
byId("key").addEventListener("change", () => hasModel || loadModel().catch(() => {}));
byId("source").addEventListener("paste", (event) => {
  const isWebPage = /^\s*<(!doctype html|html)\b/i.test(event.clipboardData.getData("text"));
  if (isWebPage) form.elements.format.value = "html";
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (main.ariaBusy !== "true") whileBusy(ask);
});
whileBusy(loadModel, (message) => (byId("key-field").hidden ? message : "enter the server's API key to begin"));
