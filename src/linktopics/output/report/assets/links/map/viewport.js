// Zooming and panning by wheel, drag, pinch, keys and buttons.
//
// A view is {zoom, x, y}: the point p of the whole picture is shown at zoom · p + (x, y). While the
// view moves, the last drawing is only shifted and scaled, which costs the same for any number of
// dots. It is drawn afresh when the view comes to rest.

const WHOLE_VIEW = { zoom: 1, x: 0, y: 0 };
const ZOOM_STEP = 1.8;
const PAN_STEP = 80;
const REST_MS = 120;
const LONGEST_TAP = 6; // pixels that a press may move before it is a drag

let lastScroll = -Infinity;
addEventListener("scroll", ({ timeStamp }) => (lastScroll = timeStamp));

class Viewport {
  #pointers = new Map();
  #travel = 0;
  #timer;
  #drawn;

  /**
   * `sheet` moves within `stage`. The options are the stage's `width` and `height`, the `deepest`
   * zoom, and the callbacks `draw(view)`, `hover(point or null)` and `tap(point, pointerType)`.
   */
  constructor(stage, sheet, options) {
    Object.assign(this, { stage, sheet, view: WHOLE_VIEW }, options);
    const lift = ({ pointerId }) => {
      this.#pointers.delete(pointerId);
      if (this.view !== this.#drawn) this.#drawSoon();
    };
    fill(
      stage,
      {
        onpointerdown: (event) => this.#press(event),
        onpointermove: (event) => this.#move(event),
        onpointerup: lift,
        onpointercancel: lift,
        onpointerleave: () => this.hover(null),
        onclick: (event) => this.#click(event),
        onkeydown: (event) => this.#key(event),
        onwheel: (event) => this.#wheel(event),
        ondragstart: (event) => event.preventDefault(),
        // One finger may scroll the page, but two are a pinch.
        ontouchmove: (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(),
      },
      [],
    );
  }

  /** Go to `view`, or as near as keeps the stage covered. */
  moveTo({ zoom, x, y }) {
    this.view = {
      zoom,
      x: clamp(x, this.width * (1 - zoom), 0),
      y: clamp(y, this.height * (1 - zoom), 0),
    };
    const [now, drawn] = [this.view, this.#drawn ?? this.view];
    const scale = now.zoom / drawn.zoom;
    const shift = `${now.x - scale * drawn.x}px, ${now.y - scale * drawn.y}px`;
    this.sheet.style.transform = `translate(${shift}) scale(${scale})`;
    this.#drawSoon();
  }

  zoomBy(factor, [aboutX, aboutY] = [this.width / 2, this.height / 2]) {
    const zoom = clamp(this.view.zoom * factor, 1, this.deepest);
    const about = (fixed, offset) => fixed - ((fixed - offset) * zoom) / this.view.zoom;
    this.moveTo({ zoom, x: about(aboutX, this.view.x), y: about(aboutY, this.view.y) });
  }

  panBy(right, down) {
    this.moveTo({ ...this.view, x: this.view.x + right, y: this.view.y + down });
  }

  drawNow() {
    clearTimeout(this.#timer);
    this.#drawn = this.view;
    this.sheet.style.transform = "";
    this.stage.classList.toggle("zoomed", this.view.zoom > 1);
    if (this.sheet.contains(document.activeElement)) this.stage.focus({ preventScroll: true });
    this.draw(this.view);
  }

  buttons() {
    const button = (text, label, move) => {
      const onclick = () => {
        move();
        this.drawNow();
      };
      return html("button", { type: "button", title: label, "aria-label": label, onclick }, text);
    };
    return [
      button("+", "Zoom in", () => this.zoomBy(ZOOM_STEP)),
      button("−", "Zoom out", () => this.zoomBy(1 / ZOOM_STEP)),
      button("Fit", "Fit the whole map", () => this.moveTo(WHOLE_VIEW)),
    ];
  }

  /** Not under a press: a touch ends with the element that it began on. */
  #drawSoon() {
    clearTimeout(this.#timer);
    const draw = () => this.stage.isConnected && !this.#pointers.size && this.drawNow();
    this.#timer = setTimeout(draw, REST_MS);
  }

  #pointOf({ clientX, clientY }) {
    const { left, top } = this.stage.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #press(event) {
    if (event.button !== 0) return;
    if (event.isPrimary) this.#pointers.clear();
    this.#travel = event.isPrimary ? 0 : Infinity;
    this.#pointers.set(event.pointerId, this.#pointOf(event));
  }

  #move(event) {
    const [from, to] = [this.#pointers.get(event.pointerId), this.#pointOf(event)];
    if (!from || !event.buttons) {
      this.#pointers.delete(event.pointerId);
      return this.hover(this.view === this.#drawn && !event.target.closest("a") ? to : null);
    }
    const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
    this.#pointers.set(event.pointerId, to);
    this.#travel += apart(from, to);
    if (this.#travel <= LONGEST_TAP) return;
    this.stage.setPointerCapture(event.pointerId);
    this.hover(null);
    const [, other] = [...this.#pointers].find(([id]) => id !== event.pointerId) ?? [];
    const share = other ? 0.5 : 1; // A pinch follows the point between the fingers.
    this.panBy(share * (to[0] - from[0]), share * (to[1] - from[1]));
    if (!other) return;
    const middle = [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2];
    this.zoomBy(apart(to, other) / (apart(from, other) || 1), middle);
  }

  #click(event) {
    if (event.detail && this.#travel > LONGEST_TAP) {
      event.preventDefault();
      event.stopPropagation();
    } else if (!event.target.closest("a")) {
      if (this.view !== this.#drawn) this.drawNow();
      this.tap(this.#pointOf(event), event.pointerType);
    }
  }

  /** The wheel is the page's while the page is scrolling, and when there is no zoom to undo. */
  #wheel(event) {
    const isPinch = event.ctrlKey;
    const isScrolling = event.timeStamp - lastScroll < 400;
    if (!isPinch && (isScrolling || (event.deltaY >= 0 && this.view.zoom === 1))) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (isPinch ? 5 : 1);
    this.hover(null);
    this.zoomBy(2 ** (-clamp(pixels, -200, 200) / 250), this.#pointOf(event));
  }

  #key(event) {
    const moves = {
      ArrowLeft: () => this.panBy(PAN_STEP, 0),
      ArrowRight: () => this.panBy(-PAN_STEP, 0),
      ArrowUp: () => this.panBy(0, PAN_STEP),
      ArrowDown: () => this.panBy(0, -PAN_STEP),
      "+": () => this.zoomBy(ZOOM_STEP),
      "=": () => this.zoomBy(ZOOM_STEP),
      "-": () => this.zoomBy(1 / ZOOM_STEP),
      0: () => this.moveTo(WHOLE_VIEW),
    };
    if (!moves[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    moves[event.key]();
  }
}
