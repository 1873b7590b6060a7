// An axis: where each value lies between 0 and 1. Numbers share a range, and any other value has a slot beside it.

const MAX_LISTED = 16; // numbers of a choice that get a slot each
const FAR = 10; // a result is off the scale if it is this many times further from the best than 4 in 5 are
const OFF_SCALE = "off scale";
const MARGIN = 0.03;

class Scale {
  /** `column` is as in columns.py, with `missing` as the label of an empty cell. */
  constructor(column, values) {
    this.column = column;
    const listed = column.listed && new Set(values).size <= MAX_LISTED;
    const beside = (value) =>
      !isNumber(value) || listed || column.special?.includes(value) || (column.log && value <= 0);
    const numbers = Float64Array.from(values.filter((value) => !beside(value))).sort();
    this.log = column.log ?? spansDecades(numbers);
    this.whole = numbers.every(Number.isInteger);
    this.beside = beside;
    this.slots = [...new Set(values.filter(beside))].sort(inOrder);
    this.bound(numbers);
    // Slots lie at the worse end of a metric, and before a parameter's range.
    this.width = numbers.length ? Math.min(0.1, 0.5 / this.slots.length) : 1 / this.slots.length;
    const share = this.slots.length ? this.width * this.slots.length : 0;
    const after = column.sign > 0;
    const [start, end] = after ? [MARGIN, 1 - share - MARGIN] : [share + MARGIN, 1 - MARGIN];
    this.range = numbers.length ? [start, end] : null;
    this.places = new Map(
      this.slots.map((slot, index) => [slot, (index + 0.5) * this.width + (after ? 1 - share : 0)]),
    );
  }

  bound(numbers) {
    const sign = this.column.sign;
    if (sign && numbers.length >= 10) {
      const ordered = sign > 0 ? numbers : numbers.toReversed();
      const gap = (value) => Math.abs(this.flat(value) - this.flat(ordered[0]));
      const usual = gap(ordered[Math.floor(0.8 * (ordered.length - 1))]);
      if (usual && gap(ordered.at(-1)) > FAR * usual) {
        const near = numbers.filter((value) => gap(value) <= FAR * usual);
        this.cut = true;
        this.firstFar = ordered[near.length];
        sign > 0 ? this.slots.unshift(OFF_SCALE) : this.slots.push(OFF_SCALE);
        numbers = near;
        this.log = spansDecades(near);
      }
    }
    const limits = (this.column.limits ?? []).filter((limit) => limit > 0 || !this.log);
    [this.low, this.high] = [Math.min(numbers[0], ...limits), Math.max(numbers.at(-1), ...limits)];
  }

  /** Halved, so that the difference of any two floats is finite. */
  flat(value) {
    return this.log ? Math.log10(value) : value / 2;
  }

  /** Outside 0 to 1, or NaN, for a value that the scale was not made for. */
  place(value) {
    if (this.beside(value) || !this.range) return this.places.get(value) ?? NaN;
    if (this.cut && (this.column.sign > 0 ? value > this.high : value < this.low)) return this.places.get(OFF_SCALE);
    const [low, high] = [this.flat(this.low), this.flat(this.high)];
    const share = high > low ? (this.flat(value) - low) / (high - low) : 0.5 + Math.sign(value - this.low);
    return this.range[0] + share * (this.range[1] - this.range[0]);
  }

  /** What lies between two places: a range, with null for an open end, and the slots' values. */
  between(from, to) {
    const slots = this.slots.filter((slot) => from <= this.places.get(slot) && this.places.get(slot) <= to);
    const found = { slots: slots.filter((slot) => slot !== OFF_SCALE) };
    const far = slots.includes(OFF_SCALE);
    if (!this.range || (!far && (to < this.range[0] || from > this.range[1]))) return found;
    const [start, end] = this.range;
    if (far && from > end) return { ...found, range: [this.firstFar, null] };
    if (far && to < start) return { ...found, range: [null, this.firstFar] };
    const value = (place) => {
      const share = Math.min(1, Math.max(0, (place - start) / (end - start)));
      const flat = this.flat(this.low) * (1 - share) + this.flat(this.high) * share;
      return this.log ? 10 ** flat : 2 * flat;
    };
    const [low, high] = [value(from), value(to)];
    const digits = 2 + Math.min(13, Math.max(0, Math.ceil(Math.log10(Math.max(-low, high) / (high - low)))) || 0);
    const tidy = (number, round) =>
      this.whole && Math.abs(number) < 1e9 ? round(number) : Number(number.toPrecision(digits));
    const open = (sign) => !this.cut || far || this.column.sign !== sign;
    found.range = [
      from <= start && open(-1) ? null : tidy(low, Math.ceil),
      to >= end && open(1) ? null : tidy(high, Math.floor),
    ];
    return found;
  }

  /** Places and labels, for about `most` round numbers and every slot. */
  ticks(most) {
    const slots = this.slots.map((slot) => [
      this.places.get(slot),
      slot === null ? (this.column.missing ?? "none") : brief(slot),
    ]);
    const options = this.range ? [most, 2 * most, 3 * most].map((count) => this.roundValues(count)) : [[]];
    const numbers = (options.find((values) => values.length > 2) ?? options.at(-1)).map((value) => [
      this.place(value),
      brief(value, 12),
    ]);
    return [...slots, ...numbers].sort((a, b) => a[0] - b[0]);
  }

  roundValues(most) {
    const { low, high } = this;
    const series = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
    if (low === high) return [Number(low.toPrecision(6))];
    if (this.log && high > 8 * low) {
      const powers = series(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)));
      const options = [[1, 2, 5], [1, 3], [1]].map((digits) =>
        powers
          .flatMap((power) => digits.map((digit) => Number(`${digit}e${power}`)))
          .filter((value) => low <= value && value <= high),
      );
      const values = options.find((option) => option.length <= most + 1) ?? options[2];
      return values.filter((_, index) => index % Math.ceil(values.length / (most + 1)) === 0);
    }
    const rough = Math.max(high / most - low / most, this.whole ? 1 : 0, Math.max(-low, high) * 1e-11, 1e-300);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.8 * rough);
    return series(Math.ceil(low / step), Math.floor(high / step)).map((index) => index * step);
  }
}

const spansDecades = (sorted) => sorted[0] > 0 && sorted.at(-1) > 15 * sorted[0];

/** Numbers, then text, then nothing. */
function inOrder(a, b) {
  const kind = (value) => (value === null ? 2 : typeof value === "number" ? 0 : 1);
  return kind(a) - kind(b) || (kind(a) === 1 ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

/** A line that keeps its height until the next point. */
const staircase = (points) =>
  points.flatMap((point, index) => (index ? [[point[0], points[index - 1][1]], point] : [point]));
