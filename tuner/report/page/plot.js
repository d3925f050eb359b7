// Charts of points and lines on two axes.

const plainly = (value) => String(Number(value.toPrecision(3)));

// An axis has a `title`, `ticks`, a `label` for each, and each value's `share` of its length.
function linearAxis(title, most) {
  const decade = 10 ** Math.floor(Math.log10(most / 5));
  const step = [1, 2, 5, 10].map((each) => each * decade).find((each) => most / each <= 8);
  const ticks = Array.from({length: Math.floor(most / step) + 1}, (_, index) => index * step);
  return {title, ticks, label: plainly, share: (value) => value / most};
}

function logAxis(title, values, label = plainly) {
  const low = Math.log10(least(values)) - 0.1;
  const high = Math.log10(greatest(values)) + 0.1;
  const span = high - low;
  const steps = span > 3.5 ? [1] : span > 1 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  const share = (value) => (Math.log10(value) - low) / span;
  const ticks = [];
  for (let decade = Math.floor(low); decade <= high; ++decade) {
    ticks.push(...steps.map((step) => step * 10 ** decade));
  }
  return {title, ticks: ticks.filter((tick) => share(tick) >= 0 && share(tick) <= 1), label, share};
}

// Points are {x, y}. Those given to `dots` also have a `describe`, and may have a `choose`.
class Plot {
  static size = {width: 640, height: 330, left: 70, right: 14, top: 8, bottom: 42};

  constructor(xAxis, yAxis) {
    const {width, height, left, right, top, bottom} = Plot.size;
    this.x = (value) => left + xAxis.share(value) * (width - left - right);
    this.y = (value) => height - bottom - yAxis.share(value) * (height - top - bottom);
    this.points = [];
    const text = (x, y, anchor, words, transform) =>
      svg("text", {x, y, "text-anchor": anchor, transform}, words);
    const grid = [
      ...xAxis.ticks.map((tick) => `M${this.x(tick)} ${top}V${height - bottom}`),
      ...yAxis.ticks.map((tick) => `M${left} ${this.y(tick)}H${width - right}`)
    ];
    this.node = svg(
      "svg", {
        viewBox: `0 0 ${width} ${height}`,
        role: "img",
        "aria-label": `${yAxis.title} against ${xAxis.title}`,
        onmousemove: (event) => showTip(event, this.nearest(event)?.describe() ?? ""),
        onmouseleave: (event) => showTip(event, ""),
        onclick: (event) => this.nearest(event)?.choose?.(),
      },
      svg("path", {class: "grid", d: grid.join("")}),
      xAxis.ticks.map(
        (tick) => text(this.x(tick), height - bottom + 16, "middle", xAxis.label(tick))),
      yAxis.ticks.map((tick) => text(left - 6, this.y(tick) + 4, "end", yAxis.label(tick))),
      text((left + width - right) / 2, height - 6, "middle", xAxis.title),
      text((bottom - height - top) / 2, 12, "middle", yAxis.title, "rotate(-90)"));
  }

  place({x, y}) {
    return `${Math.round(this.x(x))} ${Math.round(this.y(y))}`;
  }

  line(points, style) {
    const d = `M${points.map((point) => this.place(point)).join("L")}`;
    this.node.append(svg("path", {class: style, d}));
  }

  // All are one path, with each pixel drawn once, so that there may be very many.
  dots(points, colour, diameter, opacity = 1) {
    const d = [...new Set(points.map((point) => `M${this.place(point)}h0`))].join("");
    this.node.append(
      svg("path", {d, style: `color: ${colour}`, "stroke-width": diameter, opacity}));
    this.points = this.points.concat(points);
  }

  ring({x, y}, radius, style) {
    this.node.append(svg("circle", {cx: this.x(x), cy: this.y(y), r: radius, class: style}));
  }

  nearest(event) {
    const at = new DOMPoint(event.clientX, event.clientY)
                 .matrixTransform(this.node.getScreenCTM().inverse());
    const distance = (point) => Math.hypot(this.x(point.x) - at.x, this.y(point.y) - at.y);
    const point = leastBy(this.points, distance);
    return point && distance(point) < 15 ? point : null;
  }
}
