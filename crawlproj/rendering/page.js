// Runs in each page before the page's own scripts. It gives the page a clock that moves only when the crawler
// says so, which skips the waits of timers and hides the waits at the gate. It also writes the settled page out.
(() => {
  const HORIZON = 5000; // milliseconds of the page's time, beyond which timers are not run
  const STRIDE = 250; // of the page's time between reports to the crawler, which may see requests that we cannot
  const TURNS = 200; // of the event loop between reports
  const QUIET_TURNS = 3;
  const FRAME = 50;
  const TICK = 0.01; // each look at the clock moves it, so that a loop which waits for it ends

  const timers = new Map();
  const refused = new Set();
  const [RealDate, began] = [Date, Date.now()];
  let [now, ticks, lastId, activity, awaited] = [0, 0, 0, 0, 0];

  const channel = new MessageChannel();
  const post = channel.port2.postMessage.bind(channel.port2);
  const turn = () => new Promise((resolve) => ((channel.port1.onmessage = resolve), post(0)));

  const [realFrame, realTimeout] = [requestAnimationFrame.bind(window), setTimeout.bind(window)];
  const frame = () => new Promise((resolve) => (realFrame(resolve), realTimeout(resolve, 1000)));

  function wrap(owner, name, replacement) {
    const real = owner?.[name];
    if (typeof real !== "function") return;
    owner[name] = function (...given) {
      return replacement(() => real.apply(this, given), this, ...given);
    };
  }

  let firstError = "";
  const noteError = (error) => (firstError ||= String(error?.message ?? error));
  addEventListener("error", (event) => event.message && noteError(event));
  addEventListener("unhandledrejection", (event) => noteError(event.reason));

  // The clock

  const elapsed = () => now + (ticks += TICK);
  const date = () => Math.floor(began + elapsed());
  performance.now = elapsed;
  RealDate.now = date;
  window.Date = new Proxy(RealDate, {
    construct: (real, given, derived) => Reflect.construct(real, given.length ? given : [date()], derived),
  });

  function schedule(action, delay, given, repeats) {
    const wait = Math.max(Number(delay) || 0, repeats ? 10 : 1);
    const run = typeof action === "function" ? () => action.apply(window, given) : () => (0, eval)(String(action));
    timers.set(++lastId, { run, due: now + wait, every: repeats && wait });
    return lastId;
  }
  window.setTimeout = (action, delay, ...given) => schedule(action, delay, given, false);
  window.setInterval = (action, delay, ...given) => schedule(action, delay, given, true);
  window.requestAnimationFrame = (action) => schedule(() => action(elapsed()), FRAME);
  window.requestIdleCallback = (action) => schedule(action, FRAME, [{ didTimeout: false, timeRemaining: () => 50 }]);
  for (const name of ["clearTimeout", "clearInterval", "cancelAnimationFrame", "cancelIdleCallback"]) {
    window[name] = (id) => void timers.delete(Number(id));
  }
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    schedule(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), delay);
    return controller.signal;
  };
  Object.defineProperty(XMLHttpRequest.prototype, "timeout", { get: () => 0, set() {}, configurable: true });

  const animate = Element.prototype.animate;
  Element.prototype.animate = function (frames) {
    const animation = animate.call(this, frames, 0);
    const done = expect(); // even one of no length ends only at the browser's next frame, and never if it is paused
    animation.finished.then(done, done);
    realTimeout(done, 200);
    return animation;
  };

  // Lightpanda throws when a state of `undefined` is read back, which routers do.
  for (const name of ["pushState", "replaceState"]) {
    const real = History.prototype[name];
    History.prototype[name] = function (state, ...rest) {
      return real.call(this, state ?? null, ...rest);
    };
  }

  // What the page is waiting for, during which its clock stands still

  function expect() {
    let open = ++awaited;
    return () => void (open && ((open = 0), awaited--, activity++));
  }
  const awaiting = (real) => {
    const result = real();
    return Promise.resolve(result).finally(expect());
  };
  wrap(window, "fetch", awaiting);
  for (const name of ["json", "text", "arrayBuffer", "blob"]) wrap(Response.prototype, name, awaiting);
  wrap(XMLHttpRequest.prototype, "send", (real, request) => {
    const result = real();
    if (request.readyState !== request.DONE) request.addEventListener("loadend", expect());
    return result;
  });
  const noting = (real) => (activity++, real());
  wrap(MessagePort.prototype, "postMessage", noting);
  wrap(window, "postMessage", noting);
  wrap(window, "setImmediate", noting);
  wrap(window.scheduler, "postTask", noting);

  // What is never sent. The browser has no network, so these only spare the page an error and tell the crawler.

  for (const name of ["submit", "requestSubmit"]) HTMLFormElement.prototype[name] = () => void refused.add("a form");
  navigator.sendBeacon = () => true;
  for (const name of ["WebSocket", "EventSource"]) {
    window[name] = class extends EventTarget {
      static CONNECTING = 0;
      static OPEN = 1;
      readyState = 0;
      constructor() {
        super();
        refused.add(name === "WebSocket" ? "a WebSocket" : "an event stream");
      }
      send() {}
      close() {}
    };
  }
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) delete window[name];
  delete Navigator.prototype.serviceWorker;
  window.alert = window.print = () => {};
  window.confirm = () => false;
  window.open = window.prompt = () => null;

  // Settling

  /** Run timers ahead for a stride. Returns "waiting" for a request, "busy", or "settled". */
  async function advance() {
    const until = now + STRIDE;
    for (let turns = 0, quiet = 0, ran = false; turns < TURNS; turns++) {
      const before = activity;
      await turn();
      if (awaited) return "waiting";
      quiet = activity === before ? quiet + 1 : 0;
      if (quiet < QUIET_TURNS && turns < TURNS - 1) continue;
      let [id, timer] = [];
      for (const entry of timers) if (!timer || entry[1].due < timer.due) [id, timer] = entry;
      if (!timer || timer.due > HORIZON) return quiet < QUIET_TURNS ? "busy" : "settled";
      if (ran && timer.due > until) break;
      [now, ran, quiet] = [Math.max(now, timer.due), true, QUIET_TURNS - 2];
      if (timer.every) timer.due = now + timer.every;
      else timers.delete(id);
      try {
        timer.run();
      } catch (error) {
        noteError(error); // as in any browser, it ends only its own task
      }
    }
    return "busy";
  }

  const paintAndAdvance = () => frame().then(frame).then(advance);

  const escaped = (text) => text.replace(/[&<"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const VERBATIM = new Set("script style template textarea title iframe".split(" "));
  const EMPTY = new Set("area base br col embed hr img input link meta source track wbr".split(" "));

  /** Write a node as it is shown: a shadow root in place of its host's children, and those in its slots. */
  function flatten(node) {
    if (node.nodeType === Node.TEXT_NODE) return escaped(node.data);
    if (node.nodeType !== Node.ELEMENT_NODE || node.localName === "noscript") return "";
    const name = node.localName;
    if (VERBATIM.has(name) || EMPTY.has(name)) return node.outerHTML;
    const assigned = name === "slot" && node.assignedNodes?.();
    const inside = Array.from(assigned?.length ? assigned : (node.shadowRoot ?? node).childNodes, flatten).join("");
    const attributes = Array.from(node.attributes, ({ name, value }) => ` ${name}="${escaped(value)}"`).join("");
    return name === "slot" ? inside : `<${name}${attributes}>${inside}</${name}>`;
  }

  function snapshot() {
    const root = document.documentElement;
    for (const element of document.querySelectorAll("noscript")) element.remove();
    const hasShadows = Array.prototype.some.call(document.querySelectorAll("*"), (element) => element.shadowRoot);
    const html = hasShadows ? flatten(root) : root.outerHTML;
    return { html: html.toWellFormed(), base: document.baseURI, refused: [...refused], error: firstError.toWellFormed() };
  }

  Object.defineProperty(window, "__crawlproj", { value: Object.freeze({ advance, paintAndAdvance, snapshot }) });
})();
