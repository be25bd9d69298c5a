// Draws the data of Report.cpp. Names from the model only ever become text nodes.
'use strict';

const run = JSON.parse(document.getElementById('run').textContent);
const PALETTE = [ '#2f6fdb', '#e07b1a', '#2a9d63', '#a64fc4', '#c9404f', '#15919b' ];

const byId = id => document.getElementById(id);
const colourOf = device => PALETTE[device % PALETTE.length];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, value);
  for (const child of children.flat())
    element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) =>
    fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function scaled(value, units) {
  const power = Math.min(Math.max(Math.floor(Math.log10(value) / 3), 0), units.length - 1);
  return `${Number((value / 1000 ** power).toPrecision(3))}${units[power]}`;
}

const formatTime = nanoseconds => scaled(nanoseconds, [ ' ns', ' µs', ' ms', ' s' ]);
const formatCount = count => scaled(count, [ '', 'k', 'M', 'G', 'T' ]);
const shorten = (text, length) => text.length > length ? `${text.slice(0, length - 1)}…` : text;
const opsOf = kernel => [...new Set(kernel.nodes.map(node => node.op))].join(' + ') || 'kernel';
const nameOf = node => `${node.op} '${node.node}'${node.source ? ` at ${node.source}` : ''}`;
const swatch = device =>
    html('span', {class : 'swatch', style : `background: ${colourOf(device)}`});

// Selection

function select(number) {
  const kernel = run.kernels[number];
  for (const element of document.querySelectorAll('[data-kernel]'))
    element.classList.toggle('selected', Number(element.dataset.kernel) === number);
  const figures = `${formatTime(kernel.timeNs)} (predicted ${formatTime(kernel.predictedNs)})`;
  const heading = html('b', {}, swatch(kernel.device),
                       `${number} on ${run.devices[kernel.device].name}: ${figures}`);
  byId('selection')
      .replaceChildren(heading, ...kernel.nodes.map(node => html('p', {}, nameOf(node))));
}

function reveal(number) {
  select(number);
  const box = byId('graph').querySelector('.selected').getBBox();
  byId('graph').scrollTo(box.x - 100, box.y - 200);
}

function selecting(element, number, action = reveal) {
  element.dataset.kernel = number;
  element.addEventListener('click', () => action(number));
  return element;
}

// The graph

const BOX = {
  width : 224,
  height : 36,
  across : 238,
  down : 54,
  margin : 50
};

/** Each kernel goes in the row below the last that it needs. */
function layOut() {
  const counts = [];
  const places = [];
  for (const kernel of run.kernels) {
    const row = kernel.needs.reduce((below, need) => Math.max(below, places[need].row + 1), 0);
    counts[row] = (counts[row] ?? 0) + 1;
    places.push({row, x : BOX.margin + (counts[row] - 1) * BOX.across, y : 4 + row * BOX.down});
  }
  return {
    places,
    columns : counts.reduce((most, count) => Math.max(most, count), 0),
    rows : counts.length
  };
}

/** One that skips rows goes around the boxes. */
function drawEdge(from, to) {
  const skipped = to.row - from.row - 1;
  const middle = BOX.height / 2;
  const bulge = Math.min(20 + 8 * skipped, BOX.margin + 10);
  const path =
      skipped === 0
          ? `M${from.x + BOX.width / 2},${from.y + BOX.height} L${to.x + BOX.width / 2},${to.y}`
          : `M${from.x},${from.y + middle} C${from.x - bulge},${from.y + middle} ${to.x - bulge},${
                to.y + middle} ${to.x},${to.y + middle}`;
  return svg('path', {class : 'edge', d : path});
}

function drawBox(kernel, number, {x, y}) {
  const colour = colourOf(kernel.device);
  const outline = {x, y, width : BOX.width, height : BOX.height, rx : 5};
  const caption = `${number} · ${formatTime(kernel.timeNs)} · ${kernel.nodes[0]?.node ?? ''}`;
  const box =
      svg('g', {class : 'kernel'}, svg('title', {}, kernel.nodes.map(nameOf).join('\n')),
          svg('rect', {...outline, style : 'fill: white; fill-opacity: 1'}),
          svg('rect', {...outline, fill : colour, stroke : colour}),
          svg('text', {x : x + 7, y : y + 15, 'font-weight' : 600}, shorten(opsOf(kernel), 26)),
          svg('text', {x : x + 7, y : y + 29}, shorten(caption, 29)));
  return selecting(box, number, select);
}

function drawGraph() {
  const {places, columns, rows} = layOut();
  const edges = run.kernels.flatMap(
      (kernel, number) => kernel.needs.map(need => drawEdge(places[need], places[number])));
  const boxes = run.kernels.map((kernel, number) => drawBox(kernel, number, places[number]));
  byId('graph').append(svg(
      'svg', {width : BOX.margin + columns * BOX.across, height : rows * BOX.down}, edges, boxes));
}

// The roofline

const PLOT = {
  width : 620,
  height : 290,
  left : 52,
  right : 572,
  top : 12,
  bottom : 254
};

/** Maps whole decades around the values onto a stretch of the plot. */
function logarithmicScale(values, from, to) {
  const logarithms = values.map(Math.log10);
  const least = Math.floor(logarithms.reduce((a, b) => Math.min(a, b)) - 0.1);
  const most = Math.ceil(logarithms.reduce((a, b) => Math.max(a, b)) + 0.1);
  const place = value => from + (to - from) * (Math.log10(value) - least) / (most - least);
  return {
    place,
    ticks : Array.from({length : most - least + 1}, (_, index) => 10 ** (least + index))
  };
}

function drawAxes(x, y) {
  const label = (across, down, anchor, text) =>
      svg('text', {x : across, y : down, 'text-anchor' : anchor}, text);
  const rule = (x1, y1, x2, y2) => svg('line', {class : 'rule', x1, y1, x2, y2});
  return [
    ...x.ticks.map(tick => rule(x.place(tick), PLOT.top, x.place(tick), PLOT.bottom)),
    ...y.ticks.map(tick => rule(PLOT.left, y.place(tick), PLOT.right, y.place(tick))),
    ...x.ticks.map(tick => label(x.place(tick), PLOT.bottom + 14, 'middle', formatCount(tick))),
    ...y.ticks.map(tick => label(PLOT.left - 6, y.place(tick) + 4, 'end', formatCount(tick * 1e9))),
    label(PLOT.width / 2, PLOT.height - 3, 'middle',
          'MACs a second, against MACs for each byte of main memory'),
  ];
}

function drawRoof({device, type, macsPerNs}, x, y) {
  const {bytesPerNs} = run.devices[device];
  const start = Math.max(x.ticks[0], y.ticks[0] / bytesPerNs);
  const corners = [
    [ start, start * bytesPerNs ], [ macsPerNs / bytesPerNs, macsPerNs ],
    [ x.ticks.at(-1), macsPerNs ]
  ];
  const points = corners.map(([ across, up ]) => `${x.place(across)},${y.place(up)}`).join(' ');
  return svg(
      'g', {},
      svg('polyline', {points, fill : 'none', stroke : colourOf(device), 'stroke-width' : 1.5}),
      svg('text', {class : 'roof', x : PLOT.right + 4, y : y.place(macsPerNs) + 3}, type));
}

function drawRoofline() {
  const points =
      run.kernels.map((kernel, number) => ({kernel, number}))
          .filter(({kernel}) => kernel.macs > 0 && kernel.bytes > 0 && kernel.timeNs > 0);
  if (points.length === 0) {
    byId('roofline').append(html('p', {}, 'No kernel that was timed has a product.'));
    return;
  }
  const intensityOf = ({kernel}) => kernel.macs / kernel.bytes;
  const rateOf = ({kernel}) => kernel.macs / kernel.timeNs;
  const roofs = run.devices.flatMap(({roofs}, device) => roofs.map(roof => ({...roof, device})));
  const ridges = roofs.map(roof => roof.macsPerNs / run.devices[roof.device].bytesPerNs);
  const x = logarithmicScale([...points.map(intensityOf), ...ridges ], PLOT.left, PLOT.right);
  const y = logarithmicScale([...points.map(rateOf), ...roofs.map(roof => roof.macsPerNs) ],
                             PLOT.bottom, PLOT.top);
  const dots = points.map(point => {
    const place = {cx : x.place(intensityOf(point)), cy : y.place(rateOf(point))};
    const dot =
        svg('circle', {...place, class : 'kernel', r : 4.5, fill : colourOf(point.kernel.device)},
            svg('title', {}, `${point.number}: ${opsOf(point.kernel)}`));
    return selecting(dot, point.number);
  });
  byId('roofline')
      .append(svg('svg', {viewBox : `0 0 ${PLOT.width} ${PLOT.height}`}, drawAxes(x, y),
                  roofs.map(roof => drawRoof(roof, x, y)), dots));
}

// The timeline

function drawTrack(track) {
  const canvas = html('canvas', {width : track.busy.length, height : 100});
  const context = canvas.getContext('2d');
  context.fillStyle = colourOf(track.device);
  track.busy.forEach((percent, slice) => {
    // Neighbouring kernels are told apart by their shades.
    context.globalAlpha = track.kernel?.[slice] % 2 === 1 ? 0.55 : 1;
    context.fillRect(slice, 100 - percent, 1, percent);
  });
  const owners = run.timeline.tracks.find(other => other.device === track.device).kernel;
  const numberAt = event =>
      owners[Math.floor(event.offsetX / canvas.clientWidth * owners.length)] ?? -1;
  canvas.addEventListener('mousemove', event => {
    const kernel = run.kernels[numberAt(event)];
    canvas.title = kernel ? `${numberAt(event)}: ${opsOf(kernel)}` : '';
  });
  canvas.addEventListener('click', event => numberAt(event) >= 0 && reveal(numberAt(event)));
  return [
    html('span', {}, track.kernel ? html('b', {}, run.devices[track.device].name) : track.name),
    canvas
  ];
}

function drawTimeline() {
  const {tracks, endNs} = run.timeline;
  const ticks = [ 0, 0.25, 0.5, 0.75, 1 ].map(share => html('span', {}, formatTime(share * endNs)));
  const axis = [ html('span'), html('div', {class : 'ticks'}, ticks) ];
  fill(byId('timeline'), {},
       tracks.length > 0 ? [...tracks.flatMap(drawTrack), ...axis ]
                         : [ 'No device recorded a launch.' ]);
}

// Tables

/**
 * A column has a `title` and a `value`, and a `format` if that is a number. Text `wraps` or not.
 */
function drawTable(columns, items, decorate = row => row) {
  const classOf = column => column.format ? 'number' : column.wraps ? 'wraps' : 'word';
  const cellOf = (column, item) =>
      html('td', {class : classOf(column)}, (column.format ?? String)(column.value(item)));
  const rows = new Map(items.map(
      item => [item, decorate(html('tr', {}, columns.map(column => cellOf(column, item))), item)]));
  const body = html('tbody', {}, [...rows.values() ]);

  const headings = columns.map(
      column => html('th', {class : classOf(column)}, html('button', {}, column.title)));
  headings.forEach((heading, index) => heading.addEventListener('click', () => {
    const {value, format} = columns[index];
    const first = format ? 'descending' : 'ascending';
    const isAscending = (heading.getAttribute('aria-sort') === first) === (first === 'descending');
    headings.forEach(other => other.removeAttribute('aria-sort'));
    heading.setAttribute('aria-sort', isAscending ? 'ascending' : 'descending');
    const compare = (a, b) => format ? value(a) - value(b) : value(a).localeCompare(value(b));
    fill(body, {},
         [...items ]
             .sort((a, b) => isAscending ? compare(a, b) : compare(b, a))
             .map(item => rows.get(item)));
  }));
  return html('table', {}, html('thead', {}, html('tr', {}, headings)), body);
}

function drawLayers() {
  const total = run.kernels.reduce((sum, kernel) => sum + kernel.timeNs * kernel.runs, 0) || 1;
  const formatShare = share => `${(100 * share).toFixed(1)}%`;
  const columns = [
    {title : 'Kernel', value : kernel => kernel.number, format : String},
    {title : 'Ops', value : opsOf, wraps : true},
    {
      title : 'Nodes',
      value : kernel => shorten(kernel.nodes.map(node => node.node).join(', '), 80),
      wraps : true
    },
    {title : 'Device', value : kernel => run.devices[kernel.device].name},
    {title : 'Time', value : kernel => kernel.timeNs, format : formatTime},
    {title : 'Predicted', value : kernel => kernel.predictedNs, format : formatTime},
    {title : 'Share', value : kernel => kernel.timeNs * kernel.runs / total, format : formatShare},
    {title : 'MACs', value : kernel => kernel.macs, format : formatCount},
    {title : 'Bytes', value : kernel => kernel.bytes, format : formatCount},
    {title : 'Limited by', value : kernel => kernel.limit},
  ];
  const kernels = run.kernels.map((kernel, number) => ({...kernel, number}));
  byId('layers').append(
      drawTable(columns, kernels, (row, kernel) => selecting(row, kernel.number)));
  byId('filter').addEventListener('input', event => {
    const wanted = event.target.value.toLowerCase();
    for (const row of byId('layers').querySelectorAll('tbody tr'))
      row.hidden =
          !run.kernels[row.dataset.kernel].nodes.map(nameOf).join().toLowerCase().includes(wanted);
  });
}

function drawReasons() {
  const columns = [
    {title : 'Node', value : nameOf, wraps : true},
    {title : 'Not on', value : refusal => refusal.target},
    {title : 'Because', value : refusal => refusal.reason, wraps : true},
    {title : 'Fell back', value : refusal => refusal.fellBack ? 'yes' : 'no'},
  ];
  const refusals = [...run.refusals ].sort((a, b) => b.fellBack - a.fellBack);
  byId('reasons').append(refusals.length > 0 ? drawTable(columns, refusals)
                                             : html('p', {}, 'The target got every node.'));
}

function drawSummary() {
  document.title = `${run.title}: Tenon report`;
  byId('title').append(run.title);
  const times = `${run.kernels.length} kernels in ${
      formatTime(run.timeline.endNs)}; with the copies, ${run.costs}`;
  const devices = run.devices.map(({name, summary}, device) =>
                                      html('p', {}, swatch(device), `${name}: ${summary}`));
  fill(byId('summary'), {},
       [ html('p', {}, run.inputs.join(', ')), html('p', {}, times), devices ]);
}

drawSummary();
drawGraph();
drawRoofline();
drawTimeline();
drawReasons();
drawLayers();
if (run.kernels.length > 0)
  select(run.kernels.reduce((slowest, kernel, number) =>
                                kernel.timeNs > run.kernels[slowest].timeNs ? number : slowest,
                            0));
