export const offerReads = {};
