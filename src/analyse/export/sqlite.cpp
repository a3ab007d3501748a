#include "analyse/export/sqlite.hpp"

#include "analyse/explain/explain.hpp"
#include "analyse/export/database.hpp"
#include "analyse/export/sqlite_rows.hpp"
#include "analyse/report/overview.hpp"

namespace kernlap::exporter {
namespace {

constexpr const char* kSchema =
#include "schema.sql.inc"
    ;

void add_explanation(Database& database, analysis::Explanation explanation, bool has_build_logs) {
  if (!has_build_logs) explanation.drop_build_logs();
  for (const auto& row : explanation.account.rows) database.insert("account", row[0], row[1], row[2]);
  for (std::int64_t rank = 1; const auto& row : explanation.findings.rows) {
    const auto cell = [&](const char* key) { return row[explanation.findings.column(key)]; };
    database.insert("findings", rank++, cell("kind"), cell("phase"), cell("title"), cell("name"), cell("at_stake_ns"),
                    cell("saving_ns"), cell("assumption"), cell("evidence"), cell("advice"), cell("log"));
  }
  for (std::size_t finding = 0; finding < explanation.sites.size(); ++finding) {
    for (int rank = 1; const timeline::Frame& site : explanation.sites[finding]) {
      const std::vector<analysis::Cell> cells = analysis::cells_of(site);
      database.insert("finding_sites", finding + 1, rank++, cells[0], cells[1], cells[2], cells[3]);
    }
  }
}

}  // namespace

void write_sqlite(const std::filesystem::path& path, const analysis::Survey& survey, bool has_build_logs) {
  replace_file(path, [&](const std::filesystem::path& draft) {
    Database database(draft, path);
    // A draft that fails is thrown away, so it needs no journal.
    database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    database.execute(kSchema);
    const auto rows = row_writer(database);
    const auto explanation = analysis::explainer();
    const auto gatherer = analysis::overview_gatherer();
    survey.feed({explanation.get(), rows.get(), gatherer.get()});
    rows->finish();
    add_explanation(database, explanation->finish(), has_build_logs);
    const analysis::Overview overview = gatherer->finish();
    const analysis::Table dropped = overview.dropped.value_or(analysis::Table());
    for (const auto& row : dropped.rows)
      database.insert("dropped", row[1], row[0], row[2], row[3], row[4], row[5], row[6], row[7]);
    for (const std::string& warning : overview.warnings) database.insert("warnings", warning);
    database.execute("COMMIT");
  });
}

}  // namespace kernlap::exporter
