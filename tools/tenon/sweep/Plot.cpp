// The SVG plot. Each model has its cycles against area and against energy, and a key to its front.

#include "tools/tenon/Markup.h"
#include "tools/tenon/Statistics.h"
#include "tools/tenon/sweep/Table.h"

#include <algorithm>
#include <cmath>

namespace tenon::cli::sweep {
namespace {

constexpr double kWidth = 960;
constexpr double kMargin = 24;
constexpr double kLineHeight = 18;
constexpr double kPanelWidth = 380;
constexpr double kPanelHeight = 280;
/// The room for an axis' numbers and title.
constexpr double kAxisWidth = 66;
constexpr double kAxisHeight = 48;

constexpr std::string_view kStyle = R"(<style>
text { font: 12px sans-serif; fill: #222 }
.title { font-size: 15px; font-weight: bold }
.middle { text-anchor: middle }
.end { text-anchor: end }
.grid { stroke: #e4e4e4 }
.frame { fill: none; stroke: #888 }
.pareto { fill: #1565c0; stroke: white }
.dominated { fill: #aaa; stroke: white }
.fallback { fill: white; stroke: #d95f02; stroke-width: 1.5 }
</style>
)";

/// "1.5M" for a large number.
std::string formatTick(double value) {
  for (const auto &[factor, suffix] : {std::pair{1e9, "G"}, {1e6, "M"}, {1e3, "k"}})
    if (value >= factor)
      return fmt::format("{:g}{}", value / factor, suffix);
  return fmt::format("{:g}", value);
}

/// Maps values onto [0, 1], logarithmically if they span more than a factor of ten.
class Scale {
public:
  Scale(double least, double most) : isLogarithmic_(least > 0 && most > 10 * least) {
    const double span = most > least ? warp(most) - warp(least) : std::max(most, 1e-3);
    low_ = warp(least) - 0.08 * span;
    high_ = warp(most) + 0.08 * span;
  }

  double place(double value) const { return (warp(value) - low_) / (high_ - low_); }

  /// A handful of round values.
  std::vector<double> ticks() const {
    std::vector<double> values = isLogarithmic_ ? logarithmicTicks() : linearTicks();
    std::erase_if(values,
                  [&](double value) { return value < 0 || place(value) < 0 || place(value) > 1; });
    return values;
  }

private:
  double warp(double value) const { return isLogarithmic_ ? std::log10(value) : value; }

  std::vector<double> logarithmicTicks() const {
    std::vector<double> values;
    for (auto power = static_cast<int>(std::floor(low_)); power < high_; ++power)
      for (const double digit : {1, 2, 5})
        if (digit == 1 || high_ - low_ < 3)
          values.push_back(digit * std::pow(10, power));
    return values;
  }

  std::vector<double> linearTicks() const {
    const double rough = (high_ - low_) / 7;
    const double decade = std::pow(10, std::ceil(std::log10(rough)));
    const double step = decade / (rough < decade / 5 ? 5 : rough < decade / 2 ? 2 : 1);
    std::vector<double> values;
    for (int64_t index = std::llround(low_ / step); static_cast<double>(index) * step <= high_;
         ++index)
      values.push_back(static_cast<double>(index) * step);
    return values;
  }

  bool isLogarithmic_;
  double low_ = 0;
  double high_ = 1;
};

/// A counter, in the unit of its axis.
struct Quantity {
  const char *counter;
  const char *title;
  double unit;

  double of(const Row &row) const { return static_cast<double>((*row.result)[counter]) / unit; }

  Scale scaleFor(std::span<const Row *const> rows) const {
    const auto [least, most] =
        std::ranges::minmax(rows, {}, [&](const Row *row) { return of(*row); });
    return {of(*least), of(*most)};
  }
};

constexpr Quantity kCycles{"cycles", "cycles", 1};
constexpr Quantity kArea{"area_um2", "area (mm²)", 1e6};
constexpr Quantity kEnergy{"energy_pj", "energy (µJ)", 1e6};

using Position = std::pair<double, double>;

class Plotter {
public:
  explicit Plotter(const Table &table) : table_(table) {}

  std::string draw() && {
    for (const Series &series : table_.series)
      drawSeries(series);
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
        "\n{2}"
        R"(<rect width="100%" height="100%" fill="white"/>)"
        "\n{3}</svg>\n",
        width_, top_, kStyle, body_);
  }

private:
  void drawSeries(const Series &series) {
    std::vector<const Row *> rows;
    for (const Row &row : series.rows)
      if (row.result)
        rows.push_back(&row);
    // The front is drawn last, and so on top. It is numbered from its fastest row.
    std::ranges::sort(
        rows, {}, [](const Row *row) { return std::tuple(row->standing, kCycles.of(*row), row); });
    const auto first = std::ranges::find(rows, Standing::OnFront, &Row::standing);
    const std::span<const Row *const> front(first, rows.end());

    writeLine(kMargin, nextLine(), "title", series.model);
    drawLegend(series.rows.size() - rows.size());
    if (!rows.empty()) {
      drawPanel(kMargin + kAxisWidth, kArea, rows, front);
      drawPanel(kWidth - kMargin - kPanelWidth, kEnergy, rows, front);
      top_ += kPanelHeight + kAxisHeight;
    }
    for (size_t number = 1; const Row *row : front) {
      const double y = nextLine();
      text(kMargin + 16, y, "end", std::to_string(number++));
      writeLine(kMargin + 26, y, "", describe(*row));
    }
    top_ += kMargin;
  }

  void drawLegend(size_t failures) {
    constexpr double kEntryWidth = 130;
    const double y = nextLine() + 4;
    double x = kMargin + 6;
    for (const auto &[standing, words] : {std::pair{Standing::OnFront, "on the front"},
                                          {Standing::Dominated, "dominated"},
                                          {Standing::Incomparable, "fell back"}}) {
      marker(x, y - 4, standing, words);
      text(x + 10, y, "", words);
      x += kEntryWidth;
    }
    if (failures != 0)
      text(x, y, "", fmt::format("{} failed, for reasons that the CSV gives", failures));
    top_ += kLineHeight;
  }

  void drawPanel(double left, const Quantity &across, std::span<const Row *const> rows,
                 std::span<const Row *const> front) {
    const Scale horizontal = across.scaleFor(rows);
    const Scale vertical = kCycles.scaleFor(rows);
    drawAxes(left, across, horizontal, vertical);
    const auto positionOf = [&](const Row *row) {
      return Position(left + kPanelWidth * horizontal.place(across.of(*row)),
                      top_ + kPanelHeight * (1 - vertical.place(kCycles.of(*row))));
    };
    for (const Row *row : rows) {
      const auto [x, y] = positionOf(row);
      marker(x, y, row->standing, describe(*row));
    }
    std::vector<Position> labels;
    for (size_t number = 1; const Row *row : front)
      drawLabel(positionOf(row), number++, labels);
  }

  /// Takes the first corner of a marker that is clear of `labels`. In a crowd there may be none,
  /// and only the marker's tooltip tells.
  void drawLabel(Position center, size_t number, std::vector<Position> &labels) {
    for (const auto &[right, down] : {Position{12, -6}, {-12, -6}, {12, 14}, {-12, 14}}) {
      const Position corner{center.first + right, center.second + down};
      const auto isNear = [&](Position other) {
        return std::abs(other.first - corner.first) < 16 &&
               std::abs(other.second - corner.second) < 11;
      };
      if (std::ranges::any_of(labels, isNear))
        continue;
      labels.push_back(corner);
      return text(corner.first, corner.second, "middle", std::to_string(number));
    }
  }

  void drawAxes(double left, const Quantity &across, const Scale &horizontal,
                const Scale &vertical) {
    const double bottom = top_ + kPanelHeight;
    for (const double tick : horizontal.ticks()) {
      const double x = left + kPanelWidth * horizontal.place(tick);
      add(R"(<path class="grid" d="M{:.1f} {}v{}"/>)", x, top_, kPanelHeight);
      text(x, bottom + 16, "middle", formatTick(tick));
    }
    for (const double tick : vertical.ticks()) {
      const double y = bottom - kPanelHeight * vertical.place(tick);
      add(R"(<path class="grid" d="M{} {:.1f}h{}"/>)", left, y, kPanelWidth);
      text(left - 6, y + 4, "end", formatTick(tick));
    }
    add(R"(<rect class="frame" x="{}" y="{}" width="{}" height="{}"/>)", left, top_, kPanelWidth,
        kPanelHeight);
    text(left + kPanelWidth / 2, bottom + 36, "middle", across.title);
    add(R"svg(<text class="middle" transform="translate({} {}) rotate(-90)">{}</text>)svg",
        left - kAxisWidth + 10, top_ + kPanelHeight / 2, kCycles.title);
  }

  std::string describe(const Row &row) const {
    return describePoint(table_.axes, row.point) + ": " + describeCosts(*row.result);
  }

  void marker(double x, double y, Standing standing, const std::string &tooltip) {
    add(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="5"><title>{}</title></circle>)",
        nameOf(standing), x, y, escapeMarkup(tooltip));
  }

  void text(double x, double y, std::string_view style, const std::string &words) {
    add(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", style, x, y, escapeMarkup(words));
  }

  /// The page widens for a long line, by a generous guess at the reader's font.
  void writeLine(double x, double y, std::string_view style, const std::string &words) {
    const double characterWidth = style == "title" ? 10 : 7;
    width_ = std::max(width_, x + characterWidth * static_cast<double>(words.size()));
    text(x, y, style, words);
  }

  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args &&...args) {
    body_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  /// The baseline of a new line of text.
  double nextLine() { return top_ += kLineHeight; }

  const Table &table_;
  std::string body_;
  double width_ = kWidth;
  /// Where the free space begins.
  double top_ = kMargin / 2;
};

} // namespace

std::string formatPlot(const Table &table) {
  return Plotter(table).draw();
}

} // namespace tenon::cli::sweep
