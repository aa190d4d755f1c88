// What an opened row of the ranking shows: how firm its ratio is, and its other figures.

function rankingDetails(row) {
  const without = (part, noun, name = String) =>
    row[`without_${part}_low`] != null && [
      `Ratio without any one ${noun}`,
      span(row[`without_${part}_low`], row[`without_${part}_high`], thousandths),
      `moved most by ${name(row[`pivotal_${part}`])}`,
    ];
  const complexityRange = row.complexity_low != null && span(row.complexity_low, row.complexity_high, thousandths);
  const comparable = details.get(row.language).compared.includes(row.submission);
  return [
    facts(
      without("task", "task"),
      without("repo", "repository"),
      without("peer", "peer", labelOf),
      ["Median of the tasks' ratios", thousandths(row.median_task_ratio)],
      ["Largest task's share", percent(row.largest_task_share)],
      ["Largest difference at one task, as a share", percent(row.largest_task_gap)],
      ["Complexity ratio", thousandths(row.complexity_ratio), complexityRange],
      row.ranked_against !== "human" && ["Ratio to the human fix", thousandths(row.human_ratio)],
      row.peer_tasks !== row.shared_tasks && ["Tasks shared with peers", whole(row.peer_tasks)],
      row.copied_tasks > 0 && [
        "Close to the human fix, as few others are",
        `${outOf(row.copied_tasks, row.judged_tasks)} tasks`,
      ],
      row.duplicate_of != null && ["Has the patches of", labelOf(row.duplicate_of)],
      ["Units with failures too", `mean ${tenths(row.mean_net_measured)}, median ${tenths(row.median_net_measured)}`],
      row.solve_rate != null && [
        "Solved and measured",
        `${outOf(row.measured_solved_attempts, row.solved_attempts)} solved`,
      ],
      row.mean_cost_usd != null && ["Mean cost of an attempt", dollars(row.mean_cost_usd), costCoverage(row)],
      row.harness && ["Harness", row.harness],
      row.submission !== labelOf(row.submission) && ["Name", el("code", row.submission)],
    ),
    comparable &&
      link(toView("compare", { language: row.language, a: row.submission, b: null }), "Compare it with another"),
  ];
}

const costCoverage = (row) =>
  row.mean_cost_usd != null &&
  row.attempts_with_cost < row.attempts &&
  `known for ${outOf(row.attempts_with_cost, row.attempts)} attempts`;
