/** The settings where config.toml gives none. They stand apart from the schema, so that they need no validator. */
export const defaultConfig = () => ({
  plugins: [],
  sources: {},
  gateway: {
    port: 8787,
    upstreams: {},
    websocket: true,
    single_send: false,
    max_in_flight: 2048,
    capture_megabytes: 135,
    // In seconds; 0 turns one off. docs/gateway.md gives the reason for each.
    budgets: { connect: 10, acknowledge: 330, thinking: 900, writing: 330, unary: 1260, total: 7200, drain: 10 },
  },
  privacy: {
    unknown_cwd: 'withhold' as const,
    redact: true,
    redact_patterns: {},
    retention_days: 0,
    raw_days: 7,
    raw_megabytes: 1000,
  },
  prices: {},
  sections: {},
})
