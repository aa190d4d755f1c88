// Figures and names as text. Unknown is a dash, never 0.

const UNKNOWN = "–";
const LANGUAGE_NAMES = new Map([
  ["javascript", "JavaScript"],
  ["typescript", "TypeScript"],
  ["php", "PHP"],
  [ALL_LANGUAGES, "All languages"],
]);

function decimals(digits) {
  const format = new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return (value) => (value == null ? UNKNOWN : format.format(value).replace("-", "−"));
}

const whole = decimals(0);
const tenths = decimals(1);
const hundredths = decimals(2);
const thousandths = decimals(3);
const shortest = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 }).replace("-", "−");
const compact = (value) => value.toLocaleString("en", { notation: "compact" }).replace("-", "−");
const signed = (value, format = whole) => (value > 0 ? "+" : "") + format(value);
const percent = (value) => (value == null ? UNKNOWN : `${value > 0 && value < 0.05 ? value : tenths(value)}%`);
const dollars = (value) =>
  value == null ? UNKNOWN : `$${value > 0 && value < 0.1 ? value.toPrecision(2) : hundredths(value)}`;
const span = (low, high, format) => (low == null || high == null ? UNKNOWN : `${format(low)} to ${format(high)}`);
const rangeText = (low, high, format) => low != null && `95% range ${span(low, high, format)}`;
const outOf = (part, all) => (part == null ? UNKNOWN : `${whole(part)} of ${whole(all)}`);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const inWords = (name) => capital(name.replaceAll("_", " "));
const languageName = (language) => LANGUAGE_NAMES.get(language) ?? capital(language);
const meaningOf = (name) => (Object.hasOwn(run.meanings, name) ? `${capital(run.meanings[name])}.` : "");
const shortened = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);
const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);
