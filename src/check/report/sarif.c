// SARIF 2.1.0, which code review tools read.
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "check/check.h"
#include "check/report/parts.h"

// A file under the working folder gets a relative address, by which such tools find it.
static json_t *uri_of(const char *path) {
  char uri[3 * PATH_MAX + 16], *end = uri;
  path = report_short_path(path);
  if (path[0] == '/') end = stpcpy(end, "file://");
  for (const unsigned char *c = (const unsigned char *)path; *c && end + 4 < uri + sizeof uri; c++)
    end += sprintf(end, isalnum(*c) || strchr("/-._~", *c) ? "%c" : "%%%02X", *c);
  return json_stringn(uri, (size_t)(end - uri));
}

static json_t *location_of(const json_t *part) {
  json_t *location = json_object();
  if (!json_object_get(part, "file")) return location;
  json_t *physical =
      json_pack("{s{so}}", "artifactLocation", "uri", uri_of(report_text(part, "file")));
  if (report_number(part, "line"))
    json_object_set_new(physical, "region",
                        json_pack("{si}", "startLine", report_number(part, "line")));
  json_object_set_new(location, "physicalLocation", physical);
  if (json_object_get(part, "kernel"))
    json_object_set_new(location, "logicalLocations",
                        json_pack("[{ssss}]", "fullyQualifiedName", report_text(part, "kernel"),
                                  "kind", "function"));
  return location;
}

static json_t *result_of(const json_t *finding) {
  json_t *related = json_array();
  const json_t *notes = json_object_get(finding, "notes");
  for (size_t i = 0; i < json_array_size(notes); i++) {
    json_t *location = location_of(json_array_get(notes, i));
    json_object_set_new(location, "id", json_integer((json_int_t)i));
    json_object_set_new(
        location, "message",
        json_pack("{ss}", "text", report_text(json_array_get(notes, i), "message")));
    json_array_append_new(related, location);
  }
  return json_pack("{sssss{ss}s[o]sosO}", "ruleId", report_text(finding, "kind"), "level", "error",
                   "message", "text", report_text(finding, "message"), "locations",
                   location_of(finding), "relatedLocations", related, "occurrenceCount",
                   json_object_get(finding, "count"));
}

json_t *report_sarif(const json_t *findings) {
  json_t *rules = json_array(), *results = json_array();
  for (unsigned kind = 0; kind < CHECK_KIND_COUNT; kind++)
    json_array_append_new(rules, json_pack("{sss{ss}}", "id", check_kinds[kind].name,
                                           "shortDescription", "text", check_kinds[kind].meaning));
  for (size_t i = 0; i < json_array_size(findings); i++)
    json_array_append_new(results, result_of(json_array_get(findings, i)));
  return json_pack("{sss[{s{s{ssssso}}so}]}", "version", "2.1.0", "runs", "tool", "driver", "name",
                   "Margay", "version", MARGAY_VERSION, "rules", rules, "results", results);
}
