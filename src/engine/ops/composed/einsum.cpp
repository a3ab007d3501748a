// Einsum, as one matrix product for each operand after the first.
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

/// A tensor with a letter for each axis. Those under an ellipsis get digits and signs, counting from its end.
struct Labelled {
  Term term;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  std::int64_t axis(char label) const { return static_cast<std::int64_t>(labels.find(label)); }
  Shape sizes(const std::string& of) const {
    Shape result;
    for (const char label : of) result.push_back(term.size(axis(label)));
    return result;
  }
  Term ordered(const std::string& order) const {
    Shape axes;
    for (const char label : order) axes.push_back(axis(label));
    return term.transpose(axes);
  }
};

std::string with_ellipsis(std::string labels, std::int64_t axes) {
  const std::size_t dots = labels.find("...");
  require(std::ranges::count_if(labels, [](unsigned char letter) { return std::isalpha(letter) == 0; }) ==
              (dots != std::string::npos ? 3 : 0),
          "'{}' in its equation is not letters and an ellipsis", labels);
  std::string hidden;
  for (; axes > 0; --axes) hidden += static_cast<char>(' ' + axes);
  return dots != std::string::npos ? labels.replace(dots, 3, hidden) : labels;
}

void take_diagonals(const Call& call, Labelled& operand) {
  for (std::size_t at = 0; at < operand.labels.size(); ++at) {
    const std::size_t again = operand.labels.find(operand.labels[at], at + 1);
    if (again == std::string::npos) continue;
    const auto axis = static_cast<std::int64_t>(at--);
    const Term paired = operand.term.move_axis(static_cast<std::int64_t>(again), axis + 1);
    const std::int64_t size = paired.size(axis);
    require(paired.size(axis + 1) == size, "the axes of '{}' differ in size", operand.labels[again]);
    Shape shape = paired.shape();
    shape.erase(shape.begin() + axis);
    shape[axis] *= size;
    operand.term = paired.reshape(shape).gather(axis, call.counting(size) * paired.list({size + 1}));
    operand.labels.erase(again, 1);
  }
}

void sum_all_but(Labelled& operand, const std::string& needed) {
  for (const char label : std::string(operand.labels)) {
    if (needed.find(label) != std::string::npos) continue;
    operand.term = operand.term.reduce("ReduceSum", {operand.axis(label)}).squeeze(operand.axis(label));
    std::erase(operand.labels, label);
  }
}

Labelled contract(Labelled first, Labelled second, const std::string& needed) {
  sum_all_but(first, needed + second.labels);
  sum_all_but(second, needed + first.labels);
  std::string batch;
  std::string summed;
  std::string rows;
  std::string columns;
  for (const char label : first.labels)
    (!second.has(label) ? rows : needed.find(label) != std::string::npos ? batch : summed) += label;
  for (const char label : second.labels) {
    if (!first.has(label)) columns += label;
  }
  const Shape shared = broadcast(first.sizes(batch + summed), second.sizes(batch + summed));
  const auto joined = [](Shape head, const Shape& tail) {
    head.insert(head.end(), tail.begin(), tail.end());
    return head;
  };
  const Shape outer(shared.begin(), shared.begin() + std::ssize(batch));
  const Shape inner(shared.begin() + std::ssize(batch), shared.end());
  const Shape down = first.sizes(rows);
  const Shape across = second.sizes(columns);
  const Term left = first.ordered(batch + rows + summed).expand(joined(joined(outer, down), inner));
  const Term right = second.ordered(batch + summed + columns).expand(joined(shared, across));
  const Term result = left.reshape({product(outer), product(down), product(inner)})
                          .matmul(right.reshape({product(outer), product(inner), product(across)}));
  return {result.reshape(joined(joined(outer, down), across)), batch + rows + columns};
}

Terms lower_einsum(const Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow) + ',';
  const DataType data = call[0].data();
  std::vector<Labelled> operands;
  std::int64_t hidden = 0;
  for (std::size_t begin = 0, end = 0; (end = inputs.find(',', begin)) != std::string::npos; begin = end + 1) {
    const Term& term = call[operands.size()];
    const std::string labels = inputs.substr(begin, end - begin);
    const std::int64_t own = labels.find("...") != std::string::npos ? term.rank() + 3 - std::ssize(labels) : 0;
    hidden = std::max(hidden, own);
    operands.push_back({is_real(data) ? term : term.cast(DataType::int64), with_ellipsis(labels, own)});
    require(std::ssize(operands.back().labels) == term.rank(), "'{}' does not suit an input of {}", labels,
            text_of(term.shape()));
    take_diagonals(call, operands.back());
  }
  require(operands.size() == call.terms.size(), "its equation has {} operands, for {} inputs", operands.size(),
          call.terms.size());
  std::string output = arrow != std::string::npos ? equation.substr(arrow + 2) : "...";
  for (char letter = 'A'; letter <= 'z' && arrow == std::string::npos; ++letter) {
    if (std::ranges::count(inputs, letter) == 1) output += letter;
  }
  output = with_ellipsis(output, hidden);

  Labelled result = operands.front();
  for (std::size_t next = 1; next < operands.size(); ++next) {
    std::string needed = output;
    for (const Labelled& later : std::span(operands).subspan(next + 1)) needed += later.labels;
    result = contract(result, operands[next], needed);
  }
  sum_all_but(result, output);
  require(std::ranges::is_permutation(result.labels, output),
          "the output of '{}' has a letter twice, or one that no input has", equation);
  return {result.ordered(output).cast(data)};
}

}  // namespace

void add_einsum(Definitions& all) { all.push_back(composed("Einsum", "equation", lower_einsum)); }

}  // namespace kernlap::ops
