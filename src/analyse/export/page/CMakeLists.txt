kernlap_embed(kernlap_export report.html report.css elements.js format.js tables.js roofline.js flames.js
              timeline_rows.js timeline_paint.js timeline.js sections.js)
