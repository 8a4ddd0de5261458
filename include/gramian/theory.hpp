// The theory workbench, in namespace gramian::theory: Giulini's certified estimates, and the
// quantities of Blanchard's analysis of spectral regularization.
#pragma once

#include "gramian/theory/bounds.hpp"
#include "gramian/theory/certificate.hpp"
#include "gramian/theory/certified.hpp"
#include "gramian/theory/concentration.hpp"
#include "gramian/theory/operator.hpp"
#include "gramian/theory/rates.hpp"
#include "gramian/theory/robust_mean.hpp"
#include "gramian/theory/synthetic.hpp"
