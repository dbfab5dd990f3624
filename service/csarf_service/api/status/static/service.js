// The latest answer of status/service: how fresh the worker's data is, and how labels work.

export const service = { features: [], entities: [], labels: null };
