// Fills each recipe's card with its controls and plots. It follows report_plots.js in one module.

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const ratio = (above, below) => (below > 0 ? above / below : 0);

/** Each cell's draws over those of a uniform shuffle. */
const enrichment = (counts, members, allMembers, draws) =>
  counts.map((row, y) => row.map((count, x) => ratio(count * allMembers, members[y] * draws[x])));

const running = (values, total) => values.map((value) => (total += value));

class Card {
  constructor(section, data, scales, moved) {
    Object.assign(this, { data, scales, moved, share: 0, chosen: { trial: 0, stream: 0, worker: 0 } });
    this.plots = section.querySelector(".plots");
    this.name = section.querySelector("h2").textContent;
    const streams = data.trials[0];
    const workers = streams[0].layers.map((_, index) =>
      index ? `${index - 1}` : `all ${number(data.workers)}`,
    );
    section.querySelector(".controls").append(
      ...this.selector(
        "trial",
        data.trials.map((_, index) => `${index}`),
      ),
      ...this.selector(
        "stream",
        streams.map((stream) => stream.name),
      ),
      ...this.selector("worker", workers),
    );
    this.draw();
  }

  selector(name, choices) {
    if (choices.length < 2) return [];
    const select = make("select", name, {}, ...choices.map((choice, index) => new Option(choice, index)));
    select.addEventListener("change", () => {
      this.chosen[name] = select.selectedIndex;
      this.draw();
    });
    return [make("label", "", {}, `${name} `, select)];
  }

  draw() {
    const stream = (this.stream = this.data.trials[this.chosen.trial][this.chosen.stream]);
    const layer = (this.layer = stream.layers[this.chosen.worker]);
    if (!stream.steps.length) {
      this.plots.replaceChildren(
        make("p", "muted", {}, stream.totals.draws ? "No steps in this window." : "No draws."),
      );
      return;
    }
    this.seen = layer.counts.map((row, y) =>
      running(row, layer.earlier[y]).map((total) => ratio(total, stream.members[y])),
    );
    this.mean = running(layer.draws, layer.earlierDraws).map((total) => ratio(total, stream.totals.members));
    this.slider = Object.assign(make("input", "slider"), {
      type: "range",
      min: 0,
      max: stream.steps.length - 1,
    });
    this.slider.setAttribute("aria-label", `Step of ${this.name}`);
    this.slider.addEventListener("input", () => this.choose(this.slider.valueAsNumber));
    this.now = make("div", "now");
    const precision = make("p", "precision", {}, this.precision());
    this.plots.replaceChildren(
      ...this.footprint(),
      ...this.cumulative(),
      this.slider,
      this.now,
      precision,
      ...this.classes(),
    );
    this.goTo(this.share);
  }

  precision() {
    const { samples, steps } = this.stream;
    if (samples.width === 1 && steps.width === 1) return "Exact: a cell is one sample at one step.";
    const cell = `${counted(samples.width, "sample")} × ${counted(steps.width, "step")}`;
    return `By bins: a cell is ${cell}, and every draw is counted. Zoom with --samples and --steps.`;
  }

  plot(kind, options) {
    const { stream } = this;
    const common = {
      stream,
      rows: stream.samples,
      rowName: "sample",
      choose: (column) => this.choose(column),
    };
    const plot = heatmap({ ...common, scale: this.scales[kind], ...options });
    plot.classList.add(kind);
    return plot;
  }

  footprint() {
    const { stream, layer } = this;
    const title = "Which samples each step drew";
    const scale = this.scales.footprint;
    const relative = scale.kind === "ratio";
    const values = relative
      ? enrichment(layer.counts, stream.members, stream.totals.members, layer.draws)
      : layer.counts;
    const describe = (row, column) => {
      const against = relative ? `, ${number(values[row][column])}× a uniform shuffle` : "";
      return this.cell(row, column, counted(layer.counts[row][column], "draw") + against);
    };
    const plot = this.plot("footprint", { title, values, describe });
    const keys = [...(stream.passStarts.length ? [key("a new pass", "", "pass")] : []), ...this.mark(plot)];
    return [make("h3", "", {}, title), legend(scale, ...keys), withSteps(plot, stream.steps)];
  }

  cumulative() {
    const { stream } = this;
    const title = "How often each sample has been seen so far";
    const describe = (row, column) => {
      const mean = stream.samples.width > 1 ? " on average" : "";
      return this.cell(row, column, `seen ${counted(this.seen[row][column], "time")}${mean}`);
    };
    const plot = this.plot("cumulative", { title, values: this.seen, describe });
    this.mark(plot);
    const band = this.chosen.worker ? [] : [stream.fewest, stream.most];
    const keys = [...(band.length ? [key("fewest to most", "var(--band)")] : []), key("mean", "", "mean")];
    const below = withSteps(strip(stream, this.mean, ...band), stream.steps);
    return [make("h3", "", {}, title), legend(this.scales.cumulative, ...keys), plot, below];
  }

  classes() {
    const { classes: mix, layers, totals, steps } = this.stream;
    if (!mix) return [];
    const title = `The classes in each batch${this.data.workers > 1 ? ", of all workers" : ""}`;
    const names = this.data.classNames;
    const describe = (row, column) => {
      const which =
        names && mix.bins.width === 1
          ? `class ${names[row] ?? "unknown"}`
          : named(mix.bins, row, "class", "classes");
      const count = `${number(mix.counts[row][column])} of ${counted(layers[0].draws[column], "draw")}`;
      const distinct = `classes in a batch: ${number(mix.mean[column])}, ideal ${number(mix.ideal)}`;
      return `${which}\n${named(steps, column, "step")}\n${count}\n${distinct}`;
    };
    const values = enrichment(mix.counts, mix.members, totals.members, layers[0].draws);
    const plot = this.plot("classes", { title, values, describe, rows: mix.bins, rowName: "class" });
    return [make("h3", "", {}, title), legend(this.scales.classes), withSteps(plot, steps)];
  }

  cell(row, column, value) {
    const { samples, steps, sharedByStreams, sharedByWorkers } = this.stream;
    const lines = [named(samples, row, "sample"), named(steps, column, "step"), value];
    const runs = this.data.classRuns;
    const run = runs ? runs.edges.findLastIndex((start) => start <= edge(samples, row)) : -1;
    if (run >= 0 && runs.edges[run + 1] >= edge(samples, row + 1)) lines.push(`class ${runs.names[run]}`);
    const some = (count) => (samples.width > 1 ? `${number(count)} ` : "");
    if (sharedByStreams[row]) lines.push(`${some(sharedByStreams[row])}shared by streams`);
    if (sharedByWorkers[row]) lines.push(`${some(sharedByWorkers[row])}shared by workers`);
    return lines.join("\n");
  }

  /** Adds bars for shared samples, files and classes beside a plot, and returns their keys. */
  mark(plot) {
    const { samples, sharedByStreams, sharedByWorkers } = this.stream;
    const keys = [];
    const bar = (place, background) =>
      plot.append(
        make("span", "mark", { ...place, background, left: `calc(100% + ${3 + 7 * keys.length}px)` }),
      );
    const shared = [...sharedByStreams.keys()].filter((row) => sharedByStreams[row] + sharedByWorkers[row]);
    for (const row of shared) bar(stretch(samples, row, "top", "height"), "var(--shared)");
    if (shared.length) keys.push(key("shared samples", "var(--shared)"));
    for (const [runs, name, label] of [
      [this.data.fileRuns, "file", "files"],
      [this.data.classRuns, "class", "classes"],
    ]) {
      if (!runs) continue;
      const places = runs.edges.map((value) => along(samples, value));
      const colours = [`var(--${name}-even)`, `var(--${name}-odd)`];
      places.slice(1).forEach((end, index) => {
        bar({ top: percent(places[index]), height: percent(end - places[index]) }, colours[index % 2]);
      });
      keys.push(key(label, `linear-gradient(${colours[0]} 50%, ${colours[1]} 0)`));
    }
    return keys;
  }

  choose(column) {
    this.moved(this, ratio(column, this.stream.steps.length - 1));
  }

  /** `share` is how far through its steps the card is, which cards of any length can have in common. */
  goTo(share) {
    this.share = share;
    const { steps } = this.stream;
    if (!steps.length) return;
    const column = Math.round(share * (steps.length - 1));
    this.slider.value = column;
    this.slider.setAttribute("aria-valuetext", named(steps, column, "step"));
    for (const cursor of this.plots.querySelectorAll(".cursor")) {
      Object.assign(cursor.style, stretch(steps, column, "left", "width"));
    }
    this.now.replaceChildren(this.batch(column), this.seenSoFar(column), this.tiles(column));
  }

  batch(column) {
    const { samples, steps } = this.stream;
    const counts = this.layer.counts.map((row) => row[column]);
    const rows = [...counts.keys()].filter((row) => counts[row]);
    const heading = make("b", "", {}, named(steps, column, "Step"));
    let drawn = rows
      .map((row) => span(samples, row) + (counts[row] > 1 ? `\u00a0×${number(counts[row])}` : ""))
      .join(", ");
    if (samples.width > 1 && rows.length) {
      const range = `${number(edge(samples, rows[0]))}–${number(edge(samples, rows.at(-1) + 1) - 1)}`;
      drawn = `from ${rows.length} of the ${samples.length} bins, within ${range}`;
    }
    const outside = this.layer.draws[column] - sum(counts);
    const parts = [drawn, outside ? `${number(outside)} outside the window` : ""].filter(Boolean).join("; ");
    const words = ` drew ${counted(this.layer.draws[column], "sample")}${parts && ": "}${parts}`;
    return make("p", "batch", {}, heading, words);
  }

  seenSoFar(column) {
    const { samples, members, fewest, most } = this.stream;
    const reached = this.seen.filter((row) => row[column] > 0).length;
    const unit = samples.width > 1 ? "bin" : "sample";
    const extremes = this.chosen.worker
      ? ""
      : ` (fewest ${number(fewest[column])}, most ${number(most[column])})`;
    const words = ` ${reached} of ${counted(members.filter(Boolean).length, unit)}`;
    const times = `, each sample ${counted(this.mean[column], "time")} on average${extremes}`;
    return make("p", "seen", {}, make("b", "", {}, "Seen so far:"), words, times);
  }

  /** A tile for each row, coloured by the times seen and outlined if this step drew from it. */
  tiles(column) {
    const [colours, shade] = [palette(this.scales.cumulative), shader(this.scales.cumulative)];
    const tiles = this.seen.map((row, y) => {
      const tile = make("span", this.layer.counts[y][column] ? "drawn" : "", {
        background: `#${colours[shade(row[column])]}`,
      });
      tile.title = `${named(this.stream.samples, y, "sample")}: seen ${counted(row[column], "time")}`;
      return tile;
    });
    const columns = tiles.length > 150 ? { gridTemplateColumns: "repeat(40, minmax(0, 20px))" } : {};
    return make("div", "tiles", columns, ...tiles);
  }
}

const cards = [];
const together = document.getElementById("together");
const moved = (card, share) => (together?.checked ? cards : [card]).forEach((each) => each.goTo(share));
for (const [index, { packed, scales }] of JSON.parse(
  document.getElementById("grids").textContent,
).entries()) {
  const data = await unpack(packed);
  if (data.trials.length)
    cards.push(new Card(document.getElementById(`recipe-${index}`), data, scales, moved));
}
dark.addEventListener("change", () => cards.forEach((card) => card.draw()));
document.body.classList.add("ready");
