"""The iCare (CenterVue) Compass."""
