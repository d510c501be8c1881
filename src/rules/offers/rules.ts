export const offerRules = {};
