"""The C functions that a model may call. Each may call those before it.

``$real`` is the type of the inputs and outputs, ``$f`` the suffix of its constants, and ``$work``
the type in which the program runs.
"""

HELPERS = {
    "where": "static $work where(int holds, $work a, $work b) { return holds ? a : b; }",
    "magnitude": "static $work magnitude($work value) { return value < 0 ? -value : value; }",
    "at_least": """\
static float at_least(float value, float low) {
  return value > low ? value : low;
}""",
    "at_most": """\
static float at_most(float value, float high) {
  return value < high ? value : high;
}""",
    "clamp": """\
/* NaN becomes the lower end. */
static $work clamp($work value, $work low, $work high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}""",
    "clip": """\
static $real clip($real value, $real low, $real high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}""",
    "exponential": """\
/* A power of two, times a short series. */
static float exponential(float x) {
  float result = 1, scale = x < 0 ? 0.5f : 2.0f, term;
  int twos;
  if (!(x >= -87)) return x < 0 ? 0 : x;
  if (x > 89) x = 89; /* which overflows */
  twos = (int)(x * 1.442695f);
  x = x - (float)twos * 0.693359375f + (float)twos * 2.1219444e-4f;
  for (term = 9; term > 0; term -= 1) result = 1 + result * x / term;
  for (twos = twos < 0 ? -twos : twos; twos; twos >>= 1, scale *= scale) {
    if (twos & 1) result *= scale;
  }
  return result;
}""",
    "squashed": """\
/* tanh */
static float squashed(float x) {
  const float size = magnitude(x), rest = exponential(-2 * size);
  const float result = (1 - rest) / (1 + rest);
  if (size < 0.1f) return x + x * x * x * (x * x * 0.1328f - 0.33333334f);
  return x < 0 ? -result : result;
}""",
    "turned_sine": """\
/* The sine of x plus a phase, of which 2^32 is a turn. Whole turns drop out as it wraps around. */
static float turned_sine(float x, uint32_t phase) {
  int32_t whole;
  float square, series;
  if (!(magnitude(x) < 2e9f)) return x - x;
  whole = (int32_t)x;
  phase += (uint32_t)whole * 683565275u + (uint32_t)(int32_t)((float)whole * 0.5764316f);
  x = x - (float)whole + (float)(int32_t)phase * 1.4629181e-9f;
  if (magnitude(x) > 1.5707964f) x = (x < 0 ? -3.1415927f : 3.1415927f) - x;
  square = x * x;
  series = (2.6256814e-6f * square - 1.9819831e-4f) * square + 8.33322e-3f;
  return x + x * square * (series * square - 0.16666666f);
}""",
    "sine": "static float sine(float x) { return turned_sine(x, 0); }",
    "cosine": "static float cosine(float x) { return turned_sine(x, 0x40000000u); }",
    "root": """\
static float root(float x) {
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)
  __asm__("vsqrt.f32 %0, %0" : "+t"(x)); /* sqrtf would link the code that sets errno */
  return x;
#else
  return (float)sqrtf(x);
#endif
}""",
    "is_missing": "static int is_missing($real value) { return value != value; }",
    "filled": """\
static $real filled($real value, $real fill) {
  return is_missing(value) ? fill : value;
}""",
    "bounded": """\
static $real bounded($real value, $real fill, $real low, $real high) {
  return clip(filled(value, fill), low, high);
}""",
    "scaled": """\
static $real scaled($real value, $real fill, $real low, $real high, $real shift, $real unit) {
  return (bounded(value, fill, low, high) - shift) / unit;
}""",
    "is_category": """\
static int is_category($real value, $real code) {
  return filled(value, -1) == code;
}""",
    "entry_of": """\
/* A table ends with the entries for a new category and for a missing value. */
static long entry_of($real code, long count) {
  return is_missing(code) ? count + 1 : code >= 0 && code < ($real)count ? (long)code : count;
}""",
    "split_time": """\
/* Returns the days since 1970, and leaves the seconds since midnight. */
static int32_t split_time($real *seconds, $real utc_offset) {
  int32_t days;
  *seconds = clip(*seconds, -1e13$f, 1e13$f);
  days = (int32_t)(*seconds / 86400);
  *seconds = *seconds - ($real)days * 86400 + utc_offset;
  for (; *seconds < 0; *seconds += 86400) --days;
  for (; *seconds >= 86400; *seconds -= 86400) ++days;
  return days;
}""",
    "year_start": """\
/* In days since the start of 2000. */
static int32_t year_start(int32_t years) {
  return 365 * years + (years + 3) / 4 - (years + 99) / 100 + (years + 399) / 400;
}""",
    "split_days": """\
/* Returns the length of the year, and leaves the days since it began. */
static int32_t split_days(int32_t *days) {
  int32_t years;
  *days = ((*days - 10957) % 146097 + 146097) % 146097; /* the calendar repeats after 400 years */
  for (years = *days / 366; year_start(years + 1) <= *days;) ++years;
  *days -= year_start(years);
  return year_start(years + 1) - year_start(years);
}""",
    "hour": """\
static $real hour($real seconds, $real utc_offset, $real fill) {
  if (is_missing(seconds)) return fill;
  split_time(&seconds, utc_offset);
  return seconds / 3600;
}""",
    "weekday": """\
static $real weekday($real seconds, $real utc_offset, $real fill) {
  return is_missing(seconds) ? fill : ($real)((split_time(&seconds, utc_offset) % 7 + 10) % 7);
}""",
    "day_of_year": """\
static $real day_of_year($real seconds, $real utc_offset, $real fill) {
  int32_t days;
  if (is_missing(seconds)) return fill;
  days = split_time(&seconds, utc_offset);
  split_days(&days);
  return ($real)(days + 1);
}""",
    "month": """\
static $real month($real seconds, $real utc_offset, $real fill) {
  int32_t days, length;
  if (is_missing(seconds)) return fill;
  days = split_time(&seconds, utc_offset);
  length = split_days(&days);
  if (days >= length - 306) days += 367 - length; /* as if February had 30 days */
  return ($real)((12 * days + 373) / 367);
}""",
}
