the event type is in capitals, and the rest is as it was:
  given:
    clicks:
      - {id: a, event_type: page_view, ts: 2025-01-31 09:30:00.123456}
      - {id: b, event_type: null, ts: 2025-01-31 09:30:01}
  expect:
    uppercased_clicks:
      - {id: a, event_type: PAGE_VIEW, ts: 2025-01-31 09:30:00.123456}
      - {id: b, event_type: null, ts: 2025-01-31 09:30:01}
